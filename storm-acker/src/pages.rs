//! Where a ledger keeps its trees.
//!
//! Trees mostly end in the order that they began, so they are kept in that order, on pages. A page
//! is freed as soon as its trees have ended. Its memory is then still in the processor's cache for
//! whichever ledger needs a page next, which matters when one core runs dozens of them.

use std::collections::{BTreeMap, VecDeque};

use crate::Root;
use crate::debt::Debt;

const PAGE: usize = 256;
const CACHE_LINE: usize = 64;
/// Reading whole pages pays for at least this many trees, which are at most so far apart on average.
const FEWEST_PREFETCHED: usize = 64;
const PLACES_PER_PREFETCHED: usize = 32;
/// The oldest trees are set aside once the pages have this many places for each open tree, and
/// more than so many in all.
const SPARSEST: usize = 8;
const FEW_PLACES: usize = 16_384;

#[derive(Debug)]
pub struct Pages<P> {
    /// Trees are only added to the last.
    pages: VecDeque<Page<P>>,
    /// The root at the first place of the first page.
    first: Root,
    /// How many places have been used, from there on.
    used: usize,
    /// The debt that the next tree opens with.
    opening: Debt,
    /// The trees that outlived their neighbours.
    lingering: BTreeMap<Root, (Debt, P)>,
    len: usize,
}

/// Many trees are settled by their first ack. So neighbours have one debt between them, until one
/// of them needs its own. That halves the memory that an ack must fetch.
#[derive(Debug)]
struct Page<P> {
    payloads: Box<[Option<P>]>,
    common: Debt,
    debts: Box<[Debt]>,
    /// How many of its places have an open tree, or have yet to be used.
    unfinished: usize,
}

impl<P> Page<P> {
    #[inline(always)]
    fn debt(&self, at: usize) -> Debt {
        *self.debts.get(at).unwrap_or(&self.common)
    }

    #[inline(always)]
    fn own_debts(&mut self) -> &mut [Debt] {
        if self.debts.is_empty() {
            out_of_line(|| self.debts = vec![self.common; PAGE].into());
        }
        &mut self.debts
    }
}

impl<P> Pages<P> {
    pub fn new(first: Root, opening: Debt) -> Self {
        let (pages, lingering) = Default::default();
        Self { pages, first, used: 0, opening, lingering, len: 0 }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn opening(&self) -> Debt {
        self.opening
    }

    pub fn set_opening(&mut self, debt: Debt) {
        let is_new = std::mem::replace(&mut self.opening, debt) != debt;
        if is_new && let Some(page) = self.pages.get_mut(self.used / PAGE) {
            page.own_debts()[self.used % PAGE..].fill(debt);
        }
    }

    /// Opens a tree under the next root.
    #[inline(always)]
    pub fn push(&mut self, payload: P) -> Root {
        let at = self.used;
        if at.is_multiple_of(PAGE) {
            self.add_page();
        }
        let page = self.pages.back_mut().expect("it has room");
        // The place is empty, but the compiler cannot tell.
        std::mem::forget(page.payloads[at % PAGE].replace(payload));
        (self.used, self.len) = (self.used + 1, self.len + 1);
        self.first.plus(self.used - 1)
    }

    #[inline(always)]
    pub fn contains(&self, root: Root) -> bool {
        let at = root.place_after(self.first);
        match self.pages.get(at / PAGE) {
            Some(page) => page.payloads.get(at % PAGE).is_some_and(Option::is_some),
            None => out_of_line(|| self.lingering.contains_key(&root)),
        }
    }

    /// If the tree is open, gives it the debt that `change` returns. For none, it is removed.
    #[inline(always)]
    pub fn update(&mut self, root: Root, change: impl FnOnce(Debt) -> Option<Debt>) -> Option<P> {
        let place = root.place_after(self.first);
        let Some(page) = self.pages.get_mut(place / PAGE) else {
            let (debt, _) = out_of_line(|| self.lingering.get_mut(&root))?;
            if let Some(changed) = change(*debt) {
                *debt = changed;
                return None;
            }
            self.len -= 1;
            return out_of_line(|| self.lingering.remove(&root)).map(|(_, payload)| payload);
        };
        let (at, debt) = (place % PAGE, page.debt(place % PAGE));
        let payload = page.payloads.get_mut(at).filter(|it| it.is_some())?;
        if let Some(changed) = change(debt) {
            page.own_debts()[at] = changed;
            return None;
        }
        let payload = payload.take();
        (page.unfinished, self.len) = (page.unfinished - 1, self.len - 1);
        if page.unfinished == 0 {
            out_of_line(|| (page.payloads, page.debts) = Default::default());
        }
        payload
    }

    /// Reads the pages that these trees are on from end to end, unless the trees are few for that.
    #[inline]
    pub fn prefetch(&self, roots: impl Iterator<Item = Root>) {
        let (mut first, mut last, mut count) = (usize::MAX, 0, 0);
        for at in roots.map(|root| root.place_after(self.first)).filter(|&at| at < self.used) {
            (first, last, count) = (first.min(at), last.max(at), count + 1);
        }
        if count < FEWEST_PREFETCHED || count * PLACES_PER_PREFETCHED < last - first {
            return;
        }
        let per_line = |size: usize| (CACHE_LINE / size).max(1);
        for page in self.pages.range(first / PAGE..=last / PAGE) {
            let payloads = page.payloads.iter().step_by(per_line(size_of::<Option<P>>()));
            let debts = page.debts.iter().step_by(per_line(size_of::<Debt>()));
            let owed = debts.fold(0, |all, debt| all ^ debt.owed);
            std::hint::black_box((payloads.filter(|it| it.is_some()).count(), owed));
        }
    }

    /// Oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (Root, Debt)> {
        let paged = self.pages.iter().enumerate().flat_map(move |(number, page)| {
            let open = (0..page.payloads.len()).filter(|&at| page.payloads[at].is_some());
            open.map(move |at| (self.first.plus(number * PAGE + at), page.debt(at)))
        });
        self.lingering.iter().map(|(&root, &(debt, _))| (root, debt)).chain(paged)
    }

    #[cold]
    fn add_page(&mut self) {
        let most = FEW_PLACES.max(SPARSEST * (self.len - self.lingering.len()));
        while let Some(mut page) =
            self.pages.pop_front_if(|it| it.unfinished == 0 || self.used > most)
        {
            for (at, payload) in std::mem::take(&mut page.payloads).into_iter().enumerate() {
                self.lingering.extend(payload.map(|it| (self.first.plus(at), (page.debt(at), it))));
            }
            (self.first, self.used) = (self.first.plus(PAGE), self.used - PAGE);
        }
        let payloads = std::iter::repeat_with(|| None).take(PAGE).collect();
        let (common, debts) = (self.opening, Box::default());
        self.pages.push_back(Page { payloads, common, debts, unfinished: PAGE });
    }
}

#[cold]
#[inline(never)]
fn out_of_line<R>(rare: impl FnOnce() -> R) -> R {
    rare()
}
