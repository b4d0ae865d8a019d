use crate::chosen::Chosen;

/// The position of a tuple that goes to no target.
pub const NOWHERE: usize = usize::MAX;

/// The positions of the targets that were chosen for some tuples.
///
/// Choosing and moving are separate passes. In one, each store would wait for its key's hash.
#[derive(Default)]
pub struct Choices {
    /// One position per tuple, or [`NOWHERE`].
    pub firsts: Vec<usize>,
    /// Further positions, each after the index of its tuple.
    pub extras: Vec<(usize, usize)>,
}

impl Choices {
    /// Chooses for those of the items that have no choice yet.
    #[inline]
    pub fn complete<I>(&mut self, items: &[I], mut choose: impl FnMut(&I, &mut Chosen)) {
        let Self { firsts, extras } = self;
        let done = firsts.len();
        firsts.extend(items[done..].iter().zip(done..items.len()).map(|(item, tuple)| {
            let mut chosen = Chosen { first: None, tuple, extras };
            choose(item, &mut chosen);
            chosen.first.unwrap_or(NOWHERE)
        }));
    }

    /// How many tuples the targets get, in all.
    pub fn transfers(&self) -> usize {
        self.firsts.iter().filter(|&&first| first != NOWHERE).count() + self.extras.len()
    }

    /// The positions chosen for the last tuple.
    pub fn of_last(&self) -> impl Iterator<Item = usize> {
        let extras = self.extras.iter().rev().take_while(|(of, _)| of + 1 == self.firsts.len());
        let extras = self.extras[self.extras.len() - extras.count()..].iter();
        self.firsts.last().copied().into_iter().chain(extras.map(|&(_, position)| position))
    }

    /// Visits each tuple's item with each of its positions, in the order of the tuples.
    #[inline(always)]
    pub fn for_each<I>(&self, items: &[I], mut visit: impl FnMut(&I, usize)) {
        let (firsts, mut extras) = (items.iter().zip(&self.firsts), &self.extras[..]);
        if extras.is_empty() {
            return firsts.for_each(|(item, &first)| visit(item, first));
        }
        for (tuple, (item, &first)) in firsts.enumerate() {
            visit(item, first);
            while let [(of, position), rest @ ..] = extras
                && *of == tuple
            {
                visit(item, *position);
                extras = rest;
            }
        }
    }

    /// Interleaves the choices of several columns. `order` has the column of each tuple.
    pub fn merge(&mut self, columns: &[&Self], order: &[u16]) {
        let mut firsts: Vec<_> = columns.iter().map(|column| column.firsts.iter()).collect();
        let mut next = |column: u16| firsts[usize::from(column)].next().copied();
        self.firsts.extend(order.iter().map(|&column| next(column).unwrap_or(NOWHERE)));

        for (column, choices) in columns.iter().enumerate().filter(|(_, it)| !it.extras.is_empty())
        {
            let merged: Vec<_> =
                (0..order.len()).filter(|&at| usize::from(order[at]) == column).collect();
            self.extras.extend(choices.extras.iter().map(|&(of, position)| (merged[of], position)));
        }
        self.extras.sort_by_key(|&(of, _)| of);
    }

    pub fn clear(&mut self) {
        self.firsts.clear();
        self.extras.clear();
    }
}
