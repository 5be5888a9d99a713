//! libFuzzer's own changes seldom turn a number in a text into one at the edge of a type.

const NUMBERS: &str = "0 1 2 3 4 -1 -3 0.5 255 256 5121 5123 5126 16384 65535 65536 1000000 2147483648 4294967295 \
    4294967296 9223372036854775807 18446744073709551615 1e12 -1e12 1e18 3e38 1e39 1e308 1e-20 1e-45 1e-320 nan inf";

/// Swaps a number for an awkward one half of the time. Returns the input's new size.
pub fn mutate(data: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let changed = seed.is_multiple_of(2).then(|| with_another_number(&data[..size], seed as usize / 2)).flatten();
    match changed.filter(|changed| changed.len() <= most) {
        Some(changed) => {
            data[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, most),
    }
}

fn with_another_number(text: &[u8], random: usize) -> Option<Vec<u8>> {
    let numbers: Vec<_> = NUMBERS.split(' ').collect();
    let (number, from) = (numbers[random % numbers.len()], (random / numbers.len()).checked_rem(text.len())?);
    let is_numeric = |byte: &&u8| byte.is_ascii_digit() || b"-.".contains(byte);
    let digit = from + text[from..].iter().position(u8::is_ascii_digit)?;
    let start = digit - text[..digit].iter().rev().take_while(is_numeric).count();
    let end = digit + text[digit..].iter().take_while(is_numeric).count();
    Some([&text[..start], number.as_bytes(), &text[end..]].concat())
}
