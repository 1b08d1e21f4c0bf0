//! Races in a pool, in paused time, over servers that run in memory.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcpx_client::{Caller, Connection, Error, Link, TransportEnds};
use mcpx_config::{Settings, Sources};
use mcpx_store::Store;
use mcpx_wire::{Frame, Message, Object, method};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use crate::pool::{Lease, Purpose};
use crate::pools::Pools;
use crate::shared::Shared;
use crate::upstream::Upstream;

/// How long a server takes to answer `initialize`.
const START: Duration = Duration::from_secs(2);
const IDLE: Duration = Duration::from_secs(60);

/// What the launcher has done, and what it is to do.
#[derive(Default)]
struct Launches {
    /// When each server was started, and its connection.
    started: Vec<(Instant, Arc<Connection>)>,
    refuses_handshake: bool,
}

struct Fixture {
    pools: Pools,
    upstream: Arc<Upstream>,
    launches: Arc<Mutex<Launches>>,
    _directory: TempDir,
}

/// A server that answers `initialize` after `START`, and nothing else.
fn serve(ends: TransportEnds, refuses_handshake: bool) -> Link {
    let TransportEnds {
        connection,
        mut outgoing,
        shutdown,
    } = ends;
    let (link, mut stop) = Link::new(shutdown);
    tokio::spawn(async move {
        let answering = async {
            while let Some(next) = outgoing.recv().await {
                if let Message::Request { id, method, .. } = next.message
                    && method == "initialize"
                {
                    sleep(START).await;
                    let mut answer = json!({"jsonrpc": "2.0", "id": id});
                    if refuses_handshake {
                        answer["error"] = json!({"code": 1, "message": "not today"});
                    } else {
                        answer["result"] = json!({"protocolVersion": "2025-11-25"});
                    }
                    connection
                        .receive([Frame::Whole(answer.to_string().into())], None)
                        .await;
                }
            }
        };
        tokio::select! {
            () = stop.wanted() => {}
            () = answering => {}
        }
        connection.end(Error::stopped());
    });
    link
}

fn caller(session: &str) -> Caller {
    Caller::new(Settings::default(), Some(session.to_owned()))
}

/// Moves the paused clock on by an instant, which it does only once every task is waiting.
async fn settle() {
    sleep(Duration::from_millis(1)).await;
}

impl Fixture {
    #[expect(clippy::disallowed_methods, reason = "nothing runs yet")]
    fn new(mut pooling: Value) -> Self {
        let directory = TempDir::new().unwrap();
        let path = |name: &str| directory.path().join(name);
        for (key, value) in [
            ("idleTimeout", "60s"),
            ("startTimeout", "30s"),
            ("callTimeout", "30s"),
        ] {
            pooling[key] = value.into();
        }
        let entry = json!({"command": "never-run", "protocol": "legacy", "mcpx": pooling});
        std::fs::write(
            path("config.json"),
            json!({"mcpServers": {"test": entry}}).to_string(),
        )
        .unwrap();
        let config = Sources::discover(Some(&path("config.json")))
            .unwrap()
            .load()
            .unwrap();

        let launches = Arc::<Mutex<Launches>>::default();
        let record = launches.clone();
        let pools = Pools::sharing(Shared::new(
            Store::new(path("log.db"), "test".to_owned()),
            mpsc::channel(1).0,
            mcpx_config::StateDir::at(directory.path()),
            None,
            Box::new(move |_, ends| {
                let mut launches = record.lock().unwrap();
                launches
                    .started
                    .push((Instant::now(), ends.connection.clone()));
                Ok(serve(ends, launches.refuses_handshake))
            }),
        ));
        let mut upstreams = pools.upstreams(config.servers, &[]);
        pools.apply_config(&upstreams, &config.settings);
        tokio::spawn(pools.clone().maintain());
        Self {
            pools,
            upstream: Arc::new(upstreams.remove(0)),
            launches,
            _directory: directory,
        }
    }

    /// Asks for a lease in a task, and returns once that has it or waits.
    async fn ask(&self, session: &str) -> JoinHandle<Result<Lease, Error>> {
        let (upstream, caller) = (self.upstream.clone(), caller(session));
        let asking = tokio::spawn(async move { upstream.lease(&caller, Purpose::Call).await });
        settle().await;
        asking
    }

    async fn lease(&self, session: &str) -> Lease {
        let asking = tokio::time::timeout(IDLE, self.ask(session).await);
        asking.await.expect("the pool is stuck").unwrap().unwrap()
    }

    async fn release(&self, session: &str) -> usize {
        self.pools
            .release(&caller(session).pool_session(session))
            .await
    }

    fn starts(&self) -> usize {
        self.launches.lock().unwrap().started.len()
    }

    fn open(&self) -> usize {
        let launches = self.launches.lock().unwrap();
        launches
            .started
            .iter()
            .filter(|(_, connection)| connection.is_open())
            .count()
    }
}

#[tokio::test(start_paused = true)]
async fn two_callers_share_one_start() {
    let pool = Fixture::new(json!({"scope": "global", "max": 4}));
    let (first, second) = (pool.ask("a").await, pool.ask("b").await);
    let first = first.await.unwrap().unwrap();
    let second = second.await.unwrap().unwrap();
    assert!(Arc::ptr_eq(&first.instance, &second.instance));
    assert_eq!(pool.starts(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_waiter_takes_over_from_a_starter_that_is_cancelled() {
    let pool = Fixture::new(json!({"scope": "global", "max": 1}));
    let (starter, waiter) = (pool.ask("a").await, pool.ask("b").await);
    starter.abort();
    let _lease = waiter.await.unwrap().unwrap();
    assert_eq!((pool.starts(), pool.open()), (2, 1));
}

#[tokio::test(start_paused = true)]
async fn those_who_waited_for_a_failed_start_share_its_failure() {
    let pool = Fixture::new(json!({"scope": "global"}));
    pool.launches.lock().unwrap().refuses_handshake = true;
    for asking in [pool.ask("a").await, pool.ask("b").await] {
        let error = asking.await.unwrap().err().unwrap();
        assert!(error.to_string().contains("not today"), "{error}");
    }
    assert_eq!(pool.starts(), 1);
}

#[tokio::test(start_paused = true)]
async fn turns_go_in_order_and_pass_over_a_cancelled_waiter() {
    let pool = Fixture::new(json!({"scope": "global", "sharing": "exclusive"}));
    let held = pool.lease("a").await;
    let (cancelled, second, third) = (
        pool.ask("b").await,
        pool.ask("c").await,
        pool.ask("d").await,
    );
    cancelled.abort();
    drop(held);
    // A newcomer that finds the instance free still goes behind those who wait.
    let newcomer = caller("e");
    let overtaking =
        futures_util::FutureExt::now_or_never(pool.upstream.lease(&newcomer, Purpose::Call));
    assert!(overtaking.is_none());

    let held = second.await.unwrap().unwrap();
    settle().await;
    assert!(!third.is_finished());
    drop(held);
    assert!(third.await.unwrap().is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_full_pool_gives_a_free_place_to_the_oldest_waiter() {
    let pool = Fixture::new(json!({"scope": "session", "max": 1}));
    drop(pool.lease("a").await);
    let (older, younger) = (pool.ask("b").await, pool.ask("c").await);
    assert_eq!((pool.starts(), pool.upstream.status().waiting), (1, 2));

    assert_eq!(pool.release("a").await, 1);
    let _held = older.await.unwrap().unwrap();
    assert!(matches!(younger.await.unwrap(), Err(Error::Busy(_))));
    assert_eq!((pool.starts(), pool.open()), (2, 1));
}

#[tokio::test(start_paused = true)]
async fn the_idle_timer_runs_from_the_end_of_the_last_lease() {
    let pool = Fixture::new(json!({"scope": "global"}));
    let held = pool.lease("a").await;
    sleep(IDLE * 2).await;
    drop(held);
    sleep(IDLE - START).await;
    assert_eq!(pool.open(), 1);
    sleep(START * 2).await;
    assert_eq!(pool.open(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_released_instance_ends_with_its_lease_and_takes_no_new_one() {
    let pool = Fixture::new(json!({"scope": "session", "max": 2}));
    let old = pool.lease("a").await;
    assert_eq!(pool.release("a").await, 1);
    let new = pool.lease("a").await;
    assert_eq!(pool.open(), 2);
    drop(old);
    assert_eq!(pool.open(), 1);
    assert!(new.instance.connection.is_open());
}

#[tokio::test(start_paused = true)]
async fn failed_starts_for_min_are_ever_further_apart() {
    let pool = Fixture::new(json!({"scope": "global", "min": 1}));
    pool.launches.lock().unwrap().refuses_handshake = true;
    sleep(START * 6).await;
    let launches = pool.launches.lock().unwrap();
    let gaps = launches
        .started
        .windows(2)
        .map(|pair| (pair[1].0 - pair[0].0 - START).as_millis());
    assert_eq!(gaps.take(4).collect::<Vec<_>>(), [100, 200, 400, 800]);
}

#[tokio::test(start_paused = true)]
async fn an_instance_that_dies_while_leased_fails_its_call_and_frees_its_place() {
    let pool = Fixture::new(json!({"scope": "global", "max": 1}));
    let dead = pool.lease("a").await;
    let upstream = pool.upstream.clone();
    let call = tokio::spawn(async move {
        upstream
            .request(&method::TOOLS_CALL, Object::new(), &caller("a"))
            .await
    });
    settle().await;
    dead.instance
        .connection
        .end(Error::Disconnected("it crashed".to_owned()));
    assert!(matches!(call.await.unwrap(), Err(Error::Disconnected(_))));

    let fresh = pool.lease("b").await;
    drop(dead);
    assert!(fresh.instance.connection.is_open());
    assert_eq!(pool.upstream.status().instances[0].calls, 1);
}

#[tokio::test(start_paused = true)]
async fn a_stop_calls_off_a_start_that_is_under_way() {
    let (pool, began) = (Fixture::new(json!({"scope": "global"})), Instant::now());
    let starter = pool.ask("a").await;
    pool.upstream.stop().await;
    assert!(began.elapsed() < START);
    assert!(matches!(starter.await.unwrap(), Err(Error::Start(_))));
    assert_eq!(pool.open(), 0);
}
