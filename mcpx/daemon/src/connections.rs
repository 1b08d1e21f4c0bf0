//! Accepts a listener's connections, and serves HTTP/1 on each.
//!
//! `axum::serve` does the same, but boxes each request's handler and copies its state.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;

use axum::body::Body;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::task::TaskTracker;

use crate::access::Peer;
use crate::front::Front;

/// Serves until the daemon stops, and then until the requests that have begun are answered.
pub(crate) async fn serve<L: Listener>(
    mut listener: L,
    peer_of: fn(&L::Io) -> Peer,
    front: Arc<Front>,
) {
    let connections = TaskTracker::new();
    loop {
        let (stream, _) = tokio::select! {
            accepted = listener.accept() => accepted,
            () = front.daemon.until_stopping() => break,
        };
        let peer = peer_of(&stream);
        connections.spawn(serve_connection(stream, peer, front.clone()));
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

async fn serve_connection(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    peer: Peer,
    front: Arc<Front>,
) {
    let (front, peer) = (&*front, &peer);
    let service = service_fn(|request: hyper::Request<_>| async move {
        Ok::<_, Infallible>(front.serve(peer, request.map(Body::new)).await)
    });
    let connection = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
    let mut connection = pin!(connection);
    tokio::select! {
        biased;
        _ = &mut connection => return,
        () = front.daemon.until_stopping() => {}
    }
    connection.as_mut().graceful_shutdown();
    let _ = connection.await;
}
