//! Sharing a worker's free slots among its queues.

use std::sync::Arc;

pub(super) struct Order {
    queues: Vec<Entry>,
    strict: bool,
    /// Whether the worker takes from every queue that it hears of.
    open: bool,
}

struct Entry {
    name: Arc<str>,
    weight: i64,
    /// Slots that the queue is owed, times the sum of all weights.
    credit: i64,
}

impl Order {
    pub fn new(queues: &[(String, u32)], strict: bool) -> Self {
        let mut order = Self { queues: Vec::new(), strict, open: queues.is_empty() };
        queues.iter().for_each(|(name, weight)| order.add(name, *weight));
        order
    }

    fn add(&mut self, name: &str, weight: u32) {
        if !self.queues.iter().any(|queue| *queue.name == *name) {
            self.queues.push(Entry { name: name.into(), weight: weight.into(), credit: 0 });
        }
    }

    pub fn is_open(&self) -> bool {
        self.open
    }

    pub fn len(&self) -> usize {
        self.queues.len()
    }

    /// Whether the worker takes from this queue. If it takes from all, it learns the name.
    pub fn serves(&mut self, name: &str) -> bool {
        if self.open {
            self.add(name, 1);
        }
        self.queues.iter().any(|queue| *queue.name == *name)
    }

    /// Each queue's part of `slots`, in the order in which the queues fill what others leave.
    /// Remainders carry over, so the weights hold even when slots come one at a time.
    pub fn shares(&mut self, slots: usize) -> Vec<(Arc<str>, usize)> {
        let mut shares = vec![0; self.queues.len()];
        if self.strict || self.queues.len() < 2 {
            shares.iter_mut().take(1).for_each(|first| *first = slots);
            return self.queues.iter().map(|queue| queue.name.clone()).zip(shares).collect();
        }
        let total: i64 = self.queues.iter().map(|queue| queue.weight).sum();
        self.queues.iter_mut().for_each(|queue| queue.credit += queue.weight * slots as i64);
        for _ in 0..slots {
            let owed_most = (0..shares.len()).max_by_key(|index| self.queues[*index].credit).unwrap_or(0);
            self.queues[owed_most].credit -= total;
            shares[owed_most] += 1;
        }
        let mut shares: Vec<_> = self.queues.iter().zip(shares).collect();
        shares.sort_by_key(|(queue, _)| -queue.credit);
        shares.into_iter().map(|(queue, share)| (queue.name.clone(), share)).collect()
    }
}
