//! A TCP proxy on loopback that misbehaves on request.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, RwLock, watch};
use tokio::task::AbortHandle;

/// How long a half-open connection stays silent before it fails, as TCP's retransmissions would make it.
const HALF_OPEN: Duration = Duration::from_secs(25);

pub struct Proxy {
    pub port: u16,
    shared: Arc<Shared>,
    acceptor: AbortHandle,
}

struct Shared {
    /// Ends every open connection, after this much silence.
    end: watch::Sender<Duration>,
    /// Held for writing during a stall.
    flow: RwLock<()>,
    /// The next request that holds these bytes is passed on, but its reply is not.
    drop_reply_to: Mutex<Option<Vec<u8>>>,
    /// Starts and ends of transactions that may still pass.
    fuse: AtomicI64,
    blown: Notify,
}

impl Proxy {
    pub async fn start(to_port: u16) -> std::io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let (end, fuse) = (watch::Sender::default(), AtomicI64::new(i64::MAX));
        let shared = Arc::new(Shared {
            end,
            fuse,
            flow: RwLock::default(),
            drop_reply_to: Mutex::default(),
            blown: Notify::new(),
        });
        let (port, accepted) = (listener.local_addr()?.port(), shared.clone());
        let acceptor = tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(accepted.clone().relay(client, to_port));
            }
        });
        Ok(Self { port, shared, acceptor: acceptor.abort_handle() })
    }

    /// Closes every open connection.
    pub fn cut(&self) {
        self.shared.end.send_replace(Duration::ZERO);
    }

    /// Makes every open connection go silent. New ones work.
    pub fn half_open(&self) {
        self.shared.end.send_replace(HALF_OPEN);
    }

    /// Holds back all bytes for a while, and then delivers them.
    pub async fn stall(&self, time: Duration) {
        let _stalled = self.shared.flow.write().await;
        tokio::time::sleep(time).await;
    }

    /// Passes on the next request that holds `marker`, then closes its connection in place of the reply.
    pub fn drop_reply_to(&self, marker: &[u8]) {
        *self.shared.drop_reply_to.lock().expect("no holder panics") = Some(marker.to_vec());
    }

    /// Undoes [`Proxy::drop_reply_to`], if its request has not come.
    pub fn disarm(&self) {
        *self.shared.drop_reply_to.lock().expect("no holder panics") = None;
    }

    /// Whether the request that [`Proxy::drop_reply_to`] waits for has yet to come.
    pub fn is_armed(&self) -> bool {
        self.shared.drop_reply_to.lock().expect("no holder panics").is_some()
    }

    /// Passes on this many more `BEGIN`s and `COMMIT`s. Returns at the next, from which on nothing passes.
    pub async fn blow_after(&self, boundaries: i64) {
        self.shared.fuse.store(boundaries, SeqCst);
        self.shared.blown.notified().await;
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.acceptor.abort();
        self.cut();
    }
}

impl Shared {
    async fn relay(self: Arc<Self>, mut client: TcpStream, to_port: u16) -> std::io::Result<()> {
        let mut end = self.end.subscribe();
        let mut server = TcpStream::connect(("127.0.0.1", to_port)).await?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let ((requests, to_client), (replies, to_server)) = (client.split(), server.split());
        let doomed = AtomicBool::new(false);
        tokio::select! {
            ended = self.pump(requests, to_server, |request| self.lets_through(request, &doomed)) => return ended,
            ended = self.pump(replies, to_client, |_| !doomed.load(SeqCst)) => return ended,
            _ = end.changed() => {}
        }
        let silence = *end.borrow();
        tokio::time::sleep(silence).await;
        Ok(())
    }

    async fn pump(
        &self,
        mut from: ReadHalf<'_>,
        mut to: WriteHalf<'_>,
        passes: impl Fn(&[u8]) -> bool,
    ) -> std::io::Result<()> {
        let mut buffer = vec![0; 64 << 10];
        loop {
            let length = from.read(&mut buffer).await?;
            drop(self.flow.read().await);
            if length == 0 || !passes(&buffer[..length]) {
                return Ok(());
            }
            to.write_all(&buffer[..length]).await?;
        }
    }

    fn lets_through(&self, request: &[u8], doomed: &AtomicBool) -> bool {
        let holds = |marker: &[u8]| marker.is_empty() || request.windows(marker.len()).any(|window| window == marker);
        if self.drop_reply_to.lock().expect("no holder panics").take_if(|marker| holds(marker)).is_some() {
            doomed.store(true, SeqCst);
        }
        // Postgres takes both as simple queries, whose text follows a tag and a length.
        let cost =
            i64::from(request.get(5..).is_some_and(|text| text.starts_with(b"BEGIN") || text.starts_with(b"COMMIT")));
        let intact = self.fuse.fetch_sub(cost, SeqCst) >= cost;
        if !intact {
            self.blown.notify_one();
        }
        intact
    }
}
