//! Collects the debug events of one request, so that `mcpx -v` can show what a running daemon did.

use std::fmt::{self, Write};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use axum::http::HeaderValue;
use base64::prelude::{BASE64_STANDARD, Engine};
use tracing::field::Field;
use tracing::span::{Attributes, Id};
use tracing::subscriber::Interest;
use tracing::{Event, Level, Span, Subscriber};
use tracing_subscriber::filter::DynFilterFn;
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

const MAX_BYTES: usize = 16 << 10;
const CUT: &str = "(later events are left out)\n";

/// The number of collectors. While it is 0, the layer turns down every span and event.
static COLLECTORS: AtomicUsize = AtomicUsize::new(0);
/// The lines so far, for the span of each collector.
static LINES: Mutex<Vec<(Id, String)>> = Mutex::new(Vec::new());

/// The layer that serves the header `X-Mcpx-Debug`.
///
/// It has its own filter. Give the other layers theirs, since a global one would hide events from it.
pub fn trace_layer<S: Subscriber + for<'a> LookupSpan<'a>>() -> impl Layer<S> {
    // A library's events may hold headers.
    let is_wanted = |metadata: &tracing::Metadata<'_>| {
        COLLECTORS.load(Relaxed) > 0
            && metadata.target().starts_with("mcpx")
            && *metadata.level() <= Level::DEBUG
    };
    let filter = DynFilterFn::new(move |meta, _| is_wanted(meta));
    let filter = filter.with_callsite_filter(move |meta| match is_wanted(meta) {
        true => Interest::sometimes(),
        false => Interest::never(),
    });
    TraceLayer.with_filter(filter.with_max_level_hint(Level::DEBUG))
}

/// Changes the count, and has each call site ask the filter again. A site that is turned down for
/// good costs a request nothing, whereas one that must be asked makes a span.
fn count_collectors(change: fn(usize) -> usize) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap();
    COLLECTORS.store(change(COLLECTORS.load(Relaxed)), Relaxed);
    tracing::callsite::rebuild_interest_cache();
}

/// Collects the events under one span for as long as it lives.
pub(crate) struct Collector(Span);

impl Collector {
    /// Starts to collect. The span is made here, since it would be disabled any earlier.
    pub(crate) fn start(new_span: impl FnOnce() -> Span) -> Self {
        count_collectors(|count| count + 1);
        let span = new_span();
        let entry = span.id().map(|id| (id, String::new()));
        LINES.lock().unwrap().extend(entry);
        Self(span)
    }

    pub(crate) fn span(&self) -> Span {
        self.0.clone()
    }

    /// Ends the collection, and returns its lines in base64.
    pub(crate) fn finish(self) -> HeaderValue {
        HeaderValue::try_from(BASE64_STANDARD.encode(self.take())).expect("base64 is ASCII")
    }

    fn take(&self) -> String {
        let mut all = LINES.lock().unwrap();
        let own = all.extract_if(.., |(id, _)| Some(&*id) == self.0.id().as_ref());
        own.map(|(_, lines)| lines).collect()
    }
}

impl Drop for Collector {
    fn drop(&mut self) {
        self.take();
        count_collectors(|count| count - 1);
    }
}

struct TraceLayer;

/// The fields of a span or an event, as text.
#[derive(Default)]
struct Fields(String);

impl tracing::field::Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let _ = match field.name() {
            "message" => write!(self.0, " {value:?}"),
            name => write!(self.0, " {name}={value:?}"),
        };
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for TraceLayer {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        if let Some(span) = context.span(id) {
            span.extensions_mut().replace(fields);
        }
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        let mut fields = Fields::default();
        event.record(&mut fields);
        let mut line = fields.0.trim_start().replace(char::is_control, " ") + "\n";
        for span in context.event_scope(event).into_iter().flatten() {
            let mut all = LINES.lock().unwrap();
            if let Some((_, lines)) = all.iter_mut().find(|(id, _)| *id == span.id()) {
                if !lines.ends_with(CUT) {
                    let fits = lines.len() + line.len() + CUT.len() <= MAX_BYTES;
                    lines.push_str(if fits { &line } else { CUT });
                }
                return;
            }
            if let Some(Fields(fields)) = span.extensions().get() {
                line = format!("{}{{{}}}: {line}", span.name(), fields.trim_start());
            }
        }
    }
}
