//! What the rendering thread waits for: edits, saved files, and a page to render for.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use gpurt::{Error, Result, Sources};
use serde::Deserialize;

use super::snapshot::Snapshots;

/// Files are polled, since notifications do not cross a network file system.
const POLL_EVERY: Duration = Duration::from_millis(100);
/// A page counts as open for this long after a frame was sent, while it has yet to ask for the next.
const BETWEEN_VISITS: Duration = Duration::from_secs(1);

pub enum Message {
    Edit(Edit),
    /// A page has begun or ceased to wait for a frame.
    Visit,
}

/// What a user does on the page, which sends it as JSON such as `{"zoom": 0.9}`.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Edit {
    Orbit([f64; 2]),
    Pan([f64; 2]),
    Zoom(f64),
    /// A point of the image, in shares of its width and height from the top left.
    Focus([f64; 2]),
    Aperture(f64),
    /// Back to the scene's camera.
    Reset,
    Backend(String),
    Integrator(String),
    Pass(String),
    Tonemap(String),
    Exposure(f32),
}

pub struct Inbox {
    pub edits: Vec<Edit>,
    pub sources: Sources,
    pub files_changed: bool,
    /// Each of its receivers is a page that waits for a frame.
    pub snapshots: Snapshots,
    messages: Receiver<Message>,
    last_visit: Instant,
    last_poll: Instant,
}

impl Inbox {
    pub fn new(messages: Receiver<Message>, snapshots: Snapshots) -> Self {
        let (edits, sources, now) = (Vec::new(), Sources::default(), Instant::now());
        Self { edits, sources, files_changed: false, snapshots, messages, last_visit: now, last_poll: now }
    }

    /// Sleeps until there is news, or until `due` if a page is open. With no page open, it does not even poll.
    pub fn wait(&mut self, due: Option<Instant>) -> Result<()> {
        loop {
            self.collect();
            let left = due.map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()));
            if self.has_news() || (self.is_watched() && left.is_zero()) {
                return Ok(());
            }
            match self.messages.recv_timeout(if self.is_watched() { left.min(POLL_EVERY) } else { Duration::MAX }) {
                Ok(message) => self.accept(message),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(Error::Unavailable("the server stopped".into())),
            }
        }
    }

    /// Whether a render should stop for now.
    pub fn interrupts(&mut self) -> bool {
        self.collect();
        self.has_news() || !self.is_watched()
    }

    pub fn has_news(&self) -> bool {
        self.files_changed || !self.edits.is_empty()
    }

    fn is_watched(&self) -> bool {
        self.snapshots.receiver_count() > 0 || self.last_visit.elapsed() < BETWEEN_VISITS
    }

    fn collect(&mut self) {
        while let Ok(message) = self.messages.try_recv() {
            self.accept(message);
        }
        if self.last_poll.elapsed() >= POLL_EVERY {
            self.files_changed |= self.sources.poll();
            self.last_poll = Instant::now();
        }
    }

    fn accept(&mut self, message: Message) {
        self.last_visit = Instant::now();
        if let Message::Edit(edit) = message {
            self.edits.push(edit);
        }
    }
}
