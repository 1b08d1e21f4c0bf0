//! Stdio, HTTP and subscriptions.
