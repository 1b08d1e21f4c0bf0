//! The web's globals in the built-in runtime.

use mcpx_harness::{Value, World, json};

use super::{exec, trying};

#[track_caller]
fn check(cases: &[(&str, Value)]) {
    let (expressions, expected): (Vec<&str>, Vec<Value>) = cases.iter().cloned().unzip();
    assert_eq!(
        exec(&World::new(), &trying(&expressions)).json(),
        json!(expected)
    );
}

#[test]
fn timers_and_microtasks_run_in_order_until_they_are_cleared() {
    let source = "setTimeout(emit, 2, 'timeout');
        clearTimeout(setTimeout(emit, 1, 'cleared'));
        queueMicrotask(() => emit('microtask'));
        let ticks = 0;
        const interval = setInterval(() => {
            emit(++ticks);
            if (ticks === 2) clearInterval(interval);
            if (ticks === 3) exit(9);
        }, 3);
        emit('first')";
    let printed = exec(&World::new(), source).stdout();
    assert_eq!(printed, "\"first\"\n\"microtask\"\n\"timeout\"\n1\n2\n");
}

#[test]
fn urls_parse_and_follow_their_parameters() {
    check(&[
        (
            "new URL('../é?a=1#h', 'https://EXAMPLE.com:443/x/y/').href",
            json!("https://example.com/x/%C3%A9?a=1#h"),
        ),
        (
            "((url) => (url.searchParams.set('a', 'b c'), url.port = '8', url))(new URL('http://h/?a=1&z&a=2'))",
            json!("http://h:8/?a=b+c&z="),
        ),
        (
            "new URLSearchParams('?a=1&a=%20').getAll('a')",
            json!(["1", " "]),
        ),
        ("new URL('nonsense')", json!("TypeError")),
    ]);
}

#[test]
fn text_and_bytes_convert() {
    check(&[
        (
            "Array.from(new TextEncoder().encode('é\\ud800') ?? [])",
            json!([195, 169, 239, 191, 189]),
        ),
        (
            "new TextDecoder().decode(new Uint8Array([239, 187, 191, 195, 169, 255]))",
            json!("é\u{fffd}"),
        ),
        (
            "((it) => [195, 169].map((byte) => it.decode(new Uint8Array([byte]), { stream: true })))(new TextDecoder())",
            json!(["", "é"]),
        ),
        (
            "new TextDecoder('utf-8', { fatal: true }).decode(new Uint8Array([255]))",
            json!("TypeError"),
        ),
        ("[btoa('hi'), atob('aGk=')]", json!(["aGk=", "hi"])),
    ]);
}

#[test]
fn cloning_aborting_randomness_and_the_clock_work() {
    check(&[
        (
            "((a) => (a.self = a, a = structuredClone(a), [a.self === a, a.at.getTime()]))({ at: new Date(5) })",
            json!([true, 5]),
        ),
        ("structuredClone(() => 1)", json!("DataCloneError")),
        (
            "((it) => (it.abort('why'), [it.signal.aborted, it.signal.reason]))(new AbortController())",
            json!([true, "why"]),
        ),
        ("AbortSignal.abort().throwIfAborted()", json!("AbortError")),
        (
            "/^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/.test(crypto.randomUUID())",
            json!(true),
        ),
        (
            "crypto.getRandomValues(new Uint32Array(4)).some(Boolean)",
            json!(true),
        ),
        ("performance.now() > 0", json!(true)),
    ]);
}

#[test]
fn numbers_dates_and_order_follow_us_english_or_are_refused() {
    check(&[
        (
            "[-1234567.8912, 1000n, NaN].map((n) => n.toLocaleString())",
            json!(["-1,234,567.891", "1,000", "NaN"]),
        ),
        (
            "(1234.5).toLocaleString('en-US', { style: 'currency', currency: 'USD' })",
            json!("$1,234.50"),
        ),
        (
            "new Date(0).toLocaleString('en-US', { timeZone: 'UTC' })",
            json!("1/1/1970, 12:00:00 AM"),
        ),
        (
            "new Date(0).toLocaleDateString('en', { timeZone: 'UTC', month: 'short', day: 'numeric' })",
            json!("Jan 1"),
        ),
        (
            "[...'bAzéaB'].sort((a, b) => a.localeCompare(b)).join('')",
            json!("aAbBéz"),
        ),
        (
            "'a10'.localeCompare('a2', undefined, { numeric: true })",
            json!(1),
        ),
        ("(1.5).toLocaleString('de-DE')", json!("RangeError")),
        (
            "new Date(0).toLocaleString('en-US', { timeZone: 'Asia/Tokyo' })",
            json!("RangeError"),
        ),
    ]);
}

#[test]
fn headers_responses_and_paths_work() {
    check(&[
        (
            "new Headers([['A', '1'], ['a', '2']]).get('a')",
            json!("1, 2"),
        ),
        ("new Response('[1]', { status: 404 }).json()", json!([1])),
        (
            "((it) => [it.join('a', '../b', 'c.d.ts'), it.extname('c.d.ts'), it.dirname('/a'), it.relative('/a/b', '/a/c')])(await import('node:path'))",
            json!(["b/c.d.ts", ".ts", "/", "../c"]),
        ),
    ]);
}
