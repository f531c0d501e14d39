//! Group commit.

use tokio::sync::{mpsc, oneshot};

use crate::Error;

/// Hands the calls that are already waiting to one function, so that they share a commit or a round trip.
///
/// Nothing waits on a timer: a lone call goes at once. Groups run one at a time, in order. A call that has been
/// made goes ahead even if its future is dropped.
pub struct Batcher<I, O, E = Error>(mpsc::UnboundedSender<(I, oneshot::Sender<Result<O, E>>)>);

impl<I, O, E> Clone for Batcher<I, O, E> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<I: Send + 'static, O: Send + 'static, E: Clone + From<Error> + Send + 'static> Batcher<I, O, E> {
    /// Starts the task, which ends with the last clone. `apply` gets at most `most` inputs and gives one output
    /// for each, in order. Its error goes to the whole group, so refuse bad input before calling.
    pub fn spawn<F>(most: usize, mut apply: impl FnMut(Vec<I>) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<Vec<O>, E>> + Send,
    {
        Self::spawn_after(most, || async { Ok(()) }, move |(), inputs| apply(inputs))
    }

    /// Like [`Batcher::spawn`], but a group stays open until `prepare` has ended, and `apply` gets its output.
    /// Begin a transaction there, and the calls that come during the wait for SQLite's writer share its turn.
    pub fn spawn_after<T: Send, P, F>(
        most: usize,
        mut prepare: impl FnMut() -> P + Send + 'static,
        mut apply: impl FnMut(T, Vec<I>) -> F + Send + 'static,
    ) -> Self
    where
        P: Future<Output = Result<T, E>> + Send,
        F: Future<Output = Result<Vec<O>, E>> + Send,
    {
        let (sender, mut receiver) = mpsc::unbounded_channel::<(I, oneshot::Sender<Result<O, E>>)>();
        tokio::spawn(async move {
            let mut calls = Vec::new();
            while receiver.recv_many(&mut calls, most).await > 0 {
                let prepared = prepare().await;
                let room = most - calls.len();
                calls.extend(std::iter::from_fn(|| receiver.try_recv().ok()).take(room));
                let (inputs, callers): (Vec<_>, Vec<_>) = calls.drain(..).unzip();
                let applied = match prepared {
                    Ok(prepared) => apply(prepared, inputs).await,
                    Err(error) => Err(error),
                };
                match applied {
                    Ok(outputs) => callers.into_iter().zip(outputs).for_each(|(to, output)| drop(to.send(Ok(output)))),
                    Err(error) => callers.into_iter().for_each(|to| drop(to.send(Err(error.clone())))),
                }
            }
        });
        Self(sender)
    }

    /// Joins the next group and waits for it.
    pub async fn call(&self, input: I) -> Result<O, E> {
        let (sender, output) = oneshot::channel();
        self.0.send((input, sender)).map_err(|_| Error::Closed)?;
        output.await.map_err(|_| Error::Closed)?
    }
}
