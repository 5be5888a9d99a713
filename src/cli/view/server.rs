//! The HTTP side. Everything lies under `/TOKEN/`, and comes from memory.
//!
//! | Request | Answer |
//! | --- | --- |
//! | `GET frame?N` | The latest [`Snapshot::frame`], as soon as it is not number N; 204 if that takes long, as a heartbeat |
//! | `POST edits` | Takes a JSON list of [`Edit`]s. The header `Edit-Count` says how many all pages have sent |
//! | `GET image.png`, `image.exr` | The picture as a file |

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::Sender;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::handler::Handler;
use axum::http::header::{self, HeaderMap, HeaderName, HeaderValue};
use axum::http::uri::Authority;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::serve::ListenerExt;
use gpurt::image::Format;
use gpurt::{Error, Result};

use super::inbox::{Edit, Message};
use super::snapshot::{Snapshot, Snapshots};

const DEFAULT_PORT: u16 = 7878;
/// A page gets an answer this often, so that it can tell an idle gpurt from one that is suspended or out of reach.
const HEARTBEAT: Duration = Duration::from_secs(1);
const LONGEST_BODY: usize = 64 << 10;

const JAVASCRIPT: &str = "text/javascript; charset=utf-8";
/// The path, media type and text of each of the page's files.
const FILES: [(&str, &str, &str); 6] = [
    ("", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("view.css", "text/css; charset=utf-8", include_str!("page/view.css")),
    ("view.js", JAVASCRIPT, include_str!("page/view.js")),
    ("connection.js", JAVASCRIPT, include_str!("page/connection.js")),
    ("controls.js", JAVASCRIPT, include_str!("page/controls.js")),
    ("gestures.js", JAVASCRIPT, include_str!("page/gestures.js")),
];

/// On every answer. The page may reach nothing but this server, and nothing may frame it or learn its address.
const POLICIES: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CACHE_CONTROL, "no-store"),
];

/// A port on the loopback address.
pub struct Listener {
    socket: TcpListener,
    port: u16,
}

struct Server {
    token: String,
    messages: Sender<Message>,
    snapshots: Snapshots,
    edit_count: AtomicU64,
}

impl Listener {
    pub fn bind(port: Option<u16>) -> Result<Self> {
        let bind = |port| {
            let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
            socket.set_nonblocking(true)?;
            std::io::Result::Ok(Self { port: socket.local_addr()?.port(), socket })
        };
        let bound = port.map_or_else(|| bind(DEFAULT_PORT).or_else(|_| bind(0)), bind);
        let port = port.unwrap_or(DEFAULT_PORT);
        bound.map_err(|cause| Error::Unavailable(format!("cannot listen on port {port}: {cause}; try another --port")))
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Starts a thread that serves the page, and returns the page's address.
    pub fn serve(self, messages: Sender<Message>, snapshots: Snapshots) -> Result<String> {
        let start = || -> Result<String, Box<dyn std::error::Error>> {
            let token = format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?);
            let address = format!("http://{}:{}/{token}/", Ipv4Addr::LOCALHOST, self.port);
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            let socket = runtime.block_on(async { tokio::net::TcpListener::from_std(self.socket) })?;
            // Nagle's algorithm would hold back the end of each frame.
            let socket = socket.tap_io(|stream| _ = stream.set_nodelay(true));
            let service = handle.with_state(Arc::new(Server { token, messages, snapshots, edit_count: 0.into() }));
            std::thread::Builder::new().spawn(move || runtime.block_on(axum::serve(socket, service).into_future()))?;
            Ok(address)
        };
        start().map_err(|cause| Error::Unavailable(format!("cannot start the server: {cause}")))
    }
}

async fn handle(State(server): State<Arc<Server>>, request: Request) -> Response {
    let mut response = server.answer(request).await;
    response.headers_mut().extend(POLICIES.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

impl Server {
    async fn answer(&self, request: Request) -> Response {
        let (head, body) = request.into_parts();
        if !is_from_our_page(&head.headers) {
            return text(StatusCode::FORBIDDEN, "gpurt view answers only its own page, at 127.0.0.1 or localhost");
        }
        let mut segments = head.uri.path().splitn(3, '/').skip(1);
        if !segments.next().is_some_and(|token| self.is_token(token)) {
            return text(StatusCode::FORBIDDEN, "open the whole address that gpurt view printed; each run has its own");
        }
        match (head.method, segments.next()) {
            (Method::GET, None) => Redirect::temporary(&format!("/{}/", self.token)).into_response(),
            (Method::GET, Some(path)) if let Some(&(_, kind, text)) = FILES.iter().find(|file| file.0 == path) => {
                content(kind, text.into())
            }
            (Method::GET, Some("frame")) => self.frame(head.uri.query().and_then(|seen| seen.parse().ok())).await,
            (Method::GET, Some("image.png")) => self.encode("image/png", |it| it.file(Format::Png)).await,
            (Method::GET, Some("image.exr")) => self.encode("image/x-exr", |it| it.file(Format::Exr)).await,
            (Method::POST, Some("edits")) => match axum::body::to_bytes(body, LONGEST_BODY).await {
                Ok(json) => self.edit(&json),
                Err(error) => text(StatusCode::PAYLOAD_TOO_LARGE, &error.to_string()),
            },
            _ => text(StatusCode::NOT_FOUND, "there is no such page"),
        }
    }

    /// Its time does not tell how much of a guess was right.
    fn is_token(&self, guess: &str) -> bool {
        let differences = guess.bytes().zip(self.token.bytes()).fold(0, |found, (a, b)| found | (a ^ b));
        guess.len() == self.token.len() && differences == 0
    }

    async fn frame(&self, seen: Option<u64>) -> Response {
        let mut snapshots = self.snapshots.subscribe();
        _ = self.messages.send(Message::Visit);
        let is_new = snapshots.wait_for(|snapshot| snapshot.number != 0 && Some(snapshot.number) != seen);
        let has_news = tokio::time::timeout(HEARTBEAT, is_new).await.is_ok();
        _ = self.messages.send(Message::Visit);
        if !has_news {
            return StatusCode::NO_CONTENT.into_response();
        }
        self.encode("application/octet-stream", Snapshot::frame).await
    }

    /// Encodes the latest snapshot on another thread, so that edits still get through.
    async fn encode(&self, kind: &'static str, encode: fn(&Snapshot) -> Result<Vec<u8>>) -> Response {
        let snapshot = self.snapshots.borrow().clone();
        match tokio::task::spawn_blocking(move || encode(&snapshot)).await {
            Ok(Ok(bytes)) => content(kind, bytes),
            Ok(Err(error)) => text(StatusCode::SERVICE_UNAVAILABLE, &error.to_string()),
            Err(error) => text(StatusCode::INTERNAL_SERVER_ERROR, &error.to_string()),
        }
    }

    fn edit(&self, json: &[u8]) -> Response {
        match serde_json::from_slice::<Vec<Edit>>(json) {
            Ok(edits) => {
                // One thread serves all pages, so the edits reach the channel in the order of this count.
                let added = edits.len() as u64;
                let count = self.edit_count.fetch_add(added, Ordering::Relaxed) + added;
                edits.into_iter().for_each(|edit| _ = self.messages.send(Message::Edit(edit)));
                (StatusCode::NO_CONTENT, [("edit-count", count.to_string())]).into_response()
            }
            Err(error) => text(StatusCode::BAD_REQUEST, &error.to_string()),
        }
    }
}

/// A name other than loopback's is DNS rebinding, and another origin is another site's script. The port may be any,
/// since a forward's local port need not be ours.
fn is_from_our_page(headers: &HeaderMap) -> bool {
    let Some(host) = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok()) else {
        return false;
    };
    let is_loopback = ["127.0.0.1", "localhost", "[::1]"].iter().any(|name| host.host().eq_ignore_ascii_case(name));
    is_loopback && headers.get_all(header::ORIGIN).iter().all(|origin| *origin == format!("http://{host}"))
}

fn content(kind: &'static str, bytes: Vec<u8>) -> Response {
    ([(header::CONTENT_TYPE, kind)], bytes).into_response()
}

fn text(status: StatusCode, message: &str) -> Response {
    (status, format!("{message}\n")).into_response()
}
