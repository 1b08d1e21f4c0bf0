//! Bounds the TCP connections that have shown no token, each of which holds a descriptor.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use axum::serve::Listener;
use mcpx_wire::{Rule, rule};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, Sleep, sleep, sleep_until};

/// Bounds the TCP connections that have yet to show a token.
pub(super) const UNAUTHENTICATED_LIMIT: Rule = rule!("auth.stranger-limit");

const MAX_UNAUTHENTICATED: usize = 64;
const MAX_STAY: Duration = Duration::from_secs(30);
/// The age below which no connection is evicted, since its request may not have been read yet.
const MIN_STAY: Duration = Duration::from_millis(250);

pub(crate) struct Port {
    listener: TcpListener,
    places: Arc<Semaphore>,
    /// The connections that have shown no token yet, oldest first.
    unauthenticated: VecDeque<(Instant, Weak<Mutex<State>>)>,
}

#[derive(Default)]
struct State {
    /// The connection's slot, held until one of its requests is authenticated.
    place: Option<OwnedSemaphorePermit>,
    is_evicted: bool,
    waker: Option<Waker>,
}

/// A handle by which `authentication` marks a connection as authenticated.
#[derive(Clone)]
pub(crate) struct Admission(Arc<Mutex<State>>);

impl Admission {
    pub(super) fn grant(&self) {
        self.0.lock().unwrap().place = None;
    }
}

impl Port {
    pub(crate) fn new(listener: TcpListener) -> Self {
        Self {
            listener,
            places: Arc::new(Semaphore::new(MAX_UNAUTHENTICATED)),
            unauthenticated: VecDeque::new(),
        }
    }

    /// Closes the oldest unauthenticated connection, if no place comes free by itself.
    async fn take_place(&mut self) -> Option<OwnedSemaphorePermit> {
        let is_unauthenticated = |state: Arc<Mutex<State>>| state.lock().unwrap().place.is_some();
        self.unauthenticated
            .retain(|(_, state)| state.upgrade().is_some_and(is_unauthenticated));
        if !UNAUTHENTICATED_LIMIT.refuses(self.places.available_permits() == 0) {
            return self.places.clone().try_acquire_owned().ok();
        }
        let evicting = async {
            if let Some((since, state)) = self.unauthenticated.front() {
                sleep_until(*since + MIN_STAY).await;
                if let Some(state) = state.upgrade() {
                    let mut state = state.lock().unwrap();
                    state.is_evicted = true;
                    state.waker.take().into_iter().for_each(Waker::wake);
                }
            }
            std::future::pending().await
        };
        tokio::select! {
            place = self.places.clone().acquire_owned() => place.ok(),
            never = evicting => never,
        }
    }
}

impl Listener for Port {
    type Io = Connection;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Connection, SocketAddr) {
        let (stream, address) = Listener::accept(&mut self.listener).await;
        let _ = stream.set_nodelay(true);
        let state = Arc::new(Mutex::new(State {
            place: self.take_place().await,
            ..State::default()
        }));
        self.unauthenticated
            .push_back((Instant::now(), Arc::downgrade(&state)));
        let connection = Connection {
            stream,
            admission: Admission(state),
            deadline: Box::pin(sleep(MAX_STAY)),
        };
        (connection, address)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}

pub(crate) struct Connection {
    stream: TcpStream,
    pub(super) admission: Admission,
    deadline: Pin<Box<Sleep>>,
}

impl Connection {
    /// The stream, unless it is unauthenticated and its time is up.
    fn stream(&mut self, context: &mut Context<'_>) -> io::Result<Pin<&mut TcpStream>> {
        let mut state = self.admission.0.lock().unwrap();
        if state.place.is_some() {
            if state.is_evicted || self.deadline.as_mut().poll(context).is_ready() {
                return Err(io::ErrorKind::TimedOut.into());
            }
            state.waker = Some(context.waker().clone());
        }
        Ok(Pin::new(&mut self.stream))
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.stream(context)?.poll_read(context, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.stream(context)?.poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.stream(context)?.poll_write_vectored(context, parts)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
