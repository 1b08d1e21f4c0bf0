//! `fetch`.

use mcpx_harness::{World, json};

use super::{site, trying, under};

#[test]
fn fetch_sends_a_request_and_reads_the_response() {
    let site = site::start();
    let source = format!(
        "const response = await fetch(new URL('/a?b=c', '{site}'), {{
            method: 'post', headers: {{ 'X-Key': 'k' }}, body: new URLSearchParams({{ q: 'é 1' }}),
        }});
        const {{ head, body }} = await response.json();
        [response.ok, response.headers.get('X-Site'), head[0], head.includes('x-key: k'), body]"
    );
    let expected = json!([true, "yes", "POST /a?b=c HTTP/1.1", true, "q=%C3%A9+1"]);
    assert_eq!(under("net", &World::new(), &source).json(), expected);
}

#[test]
fn fetch_follows_redirects_without_credentials_and_can_be_aborted() {
    let (first, second) = (site::start(), site::start());
    let source = trying(&[
        &format!(
            "fetch('{first}/to/{second}/end', {{ headers: {{ authorization: 'secret' }} }})
                .then(async (it) => [it.url, it.redirected, (await it.text()).includes('secret')])"
        ),
        &format!("(await fetch('{first}/to/{second}', {{ redirect: 'manual' }})).status"),
        &format!("fetch('{first}/hang', {{ signal: AbortSignal.timeout(10) }})"),
        "fetch('no url')",
    ]);
    let expected = json!([
        [format!("{second}/end"), true, false],
        302,
        "TimeoutError",
        "TypeError"
    ]);
    assert_eq!(under("net", &World::new(), &source).json(), expected);
}

#[test]
fn an_aborted_fetch_gives_up_its_turn() {
    let site = site::start();
    let source = format!(
        "const stop = new AbortController();
        const hang = () => fetch('{site}/hang', {{ signal: stop.signal }}).catch(() => {{}});
        Array.from({{ length: 64 }}, hang);
        const next = fetch('{site}');
        stop.abort();
        (await next).ok"
    );
    assert_eq!(under("net", &World::new(), &source).json(), true);
}
