//! A port forward on the loopback address, like SSH's, that a test can slow down and cut.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

pub struct Tunnel {
    pub port: u16,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    is_cut: bool,
    latency: Duration,
    streams: Vec<TcpStream>,
}

impl Tunnel {
    pub fn to(port: &str) -> Self {
        let (listener, target) = (TcpListener::bind("127.0.0.1:0").unwrap(), format!("127.0.0.1:{port}"));
        let tunnel = Self { port: listener.local_addr().unwrap().port(), state: Arc::default() };
        let shared = Arc::clone(&tunnel.state);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let mut state = shared.lock().unwrap();
                let Some(Ok(server)) = (!state.is_cut).then(|| TcpStream::connect(&target)) else { continue };
                for (from, to) in [(&client, &server), (&server, &client)] {
                    let (from, to, shared) = (from.try_clone().unwrap(), to.try_clone().unwrap(), Arc::clone(&shared));
                    thread::spawn(move || forward(from, to, &shared));
                }
                state.streams.extend([client, server]);
            }
        });
        tunnel
    }

    /// Closes every connection, and each new one until it is restored.
    pub fn cut(&self) {
        let mut state = self.state.lock().unwrap();
        state.is_cut = true;
        state.streams.drain(..).for_each(|stream| _ = stream.shutdown(Shutdown::Both));
    }

    pub fn restore(&self) {
        self.state.lock().unwrap().is_cut = false;
    }

    /// In each direction.
    pub fn set_latency(&self, latency: Duration) {
        self.state.lock().unwrap().latency = latency;
    }
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        self.cut();
    }
}

fn forward(mut from: TcpStream, mut to: TcpStream, state: &Mutex<State>) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        let latency = state.lock().unwrap().latency;
        thread::sleep(latency);
        if to.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    _ = to.shutdown(Shutdown::Both);
}
