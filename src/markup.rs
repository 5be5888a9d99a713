//! Users' text inside HTML, XML and SVG.

/// Text that is safe in an element or a quoted attribute. XML 1.0 cannot hold most control characters, even escaped.
pub(crate) fn escape(text: &str) -> String {
    let forbidden = |letter: char| (letter.is_control() && letter != '\n') || matches!(letter, '\u{fffe}' | '\u{ffff}');
    html_escape::encode_quoted_attribute(&text.replace(forbidden, "\u{fffd}")).into_owned()
}
