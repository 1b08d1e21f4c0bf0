use mcpx_wire::Frame;

use super::events::Parser;

#[test]
fn any_stream_gives_the_same_events_in_any_pieces() {
    let samples = [
        "\u{feff}event: endpoint\ndata: /a\n\n: comment\r\nid: 7\r\nretry: 10\r\ndata:{\r\ndata\r\ndata: }\r\n\r\n",
        "id\rdata: é\r\rdata: torn",
    ];
    mcpx_fuzz::bytes(&samples, |input| {
        let read = |size| {
            let mut parser = Parser::default();
            let events = input.chunks(size).flat_map(|read| parser.push(read));
            let events: Vec<_> = events
                .map(|event| match event.data {
                    Frame::Whole(data) => (event.name, data),
                    Frame::TooLarge(_) => unreachable!(),
                })
                .collect();
            (events, parser.position.last_id, parser.position.retry)
        };
        let whole = read(usize::MAX);
        assert_eq!((&read(1), &read(5)), (&whole, &whole));
    });
}
