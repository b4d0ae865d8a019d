//! A list for each key, which is saved by what has happened at its ends.
//!
//! A record is a varint, then a count and so many items to append. The varint is 0 if the record
//! replaces the list, and otherwise one more than the number of items to drop from its front.

use std::collections::VecDeque;

use super::coder::Coder;
use super::content::Content;
use super::prefetch;
use crate::codec::decoder::{Decoder, narrow};
use crate::codec::encoder::Encoder;
use crate::codec::{Error, Schema};

pub struct Lists<T>(pub Coder<T>);

pub struct List<T> {
    pub items: VecDeque<T>,
    /// `None` if it must be written whole.
    saved: Option<Saved>,
}

/// Of the items at the last save: how many have left the front, and how many remain.
#[derive(Clone, Copy)]
struct Saved {
    dropped: usize,
    kept: usize,
}

pub enum ListChange<T> {
    Pushed,
    Popped(T),
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self { items: VecDeque::new(), saved: None }
    }
}

impl<T> List<T> {
    pub fn pop_front(&mut self) -> Option<T> {
        if let Some(saved) = self.saved.as_mut().filter(|saved| saved.kept > 0) {
            *saved = Saved { dropped: saved.dropped + 1, kept: saved.kept - 1 };
        }
        self.items.pop_front()
    }

    /// For a change other than at its ends.
    pub fn rewrite(&mut self) -> &mut VecDeque<T> {
        self.saved = None;
        &mut self.items
    }

    fn mark_saved(&mut self) {
        self.saved = Some(Saved { dropped: 0, kept: self.items.len() });
    }
}

impl<T> Lists<T> {
    /// Unless some number of items is `dropped`, the record replaces the list.
    pub fn write_record<'a>(
        &self,
        dropped: Option<usize>,
        added: impl ExactSizeIterator<Item = &'a T>,
        out: &mut Encoder<'_>,
    ) -> Result<(), Error>
    where
        T: 'a,
    {
        out.unsigned(dropped.map_or(0, |dropped| dropped as u64 + 1));
        out.items(added, |item, out| self.0.encode(item, out))
    }
}

impl<T: Send + 'static> Content for Lists<T> {
    type Data = List<T>;
    type Change = ListChange<T>;
    const IS_INCREMENTAL: bool = true;

    fn schemas(&self) -> Vec<Schema> {
        vec![self.0.schema()]
    }

    fn write(&self, list: &mut List<T>, whole: bool, out: &mut Encoder<'_>) -> Result<(), Error> {
        let saved = list.saved.filter(|_| !whole);
        let added = list.items.range(saved.map_or(0, |saved| saved.kept)..);
        self.write_record(saved.map(|saved| saved.dropped), added, out)?;
        list.mark_saved();
        Ok(())
    }

    fn show(&self, list: &List<T>, out: &mut Encoder<'_>) -> Result<(), Error> {
        out.items(list.items.iter(), |item, out| self.0.encode(item, out))
    }

    fn read(
        &self,
        input: &mut Decoder<'_>,
        former: Option<&mut List<T>>,
    ) -> Result<Option<List<T>>, Error> {
        let dropped = narrow::<usize, _>(input.unsigned()?)?.wrapping_sub(1);
        let added = input.items(|input| self.0.decode(input))?;
        let mut new = None;
        let list = former.unwrap_or_else(|| new.insert(List::default()));
        // The records before this one may be gone, if a later one replaces the list.
        list.items.drain(..dropped.min(list.items.len()));
        list.items.extend(added);
        list.mark_saved();
        Ok(new)
    }

    fn copy(&self, list: &List<T>) -> List<T> {
        List { items: list.items.iter().map(|item| self.0.copy(item)).collect(), saved: None }
    }

    #[inline(always)]
    fn prefetch(list: &List<T>) {
        prefetch::value(list.items.front());
        prefetch::value(list.items.back());
    }

    fn undo(list: &mut List<T>, change: ListChange<T>) {
        match change {
            ListChange::Pushed if list.saved.is_some_and(|it| it.kept < list.items.len()) => {
                list.items.pop_back();
            }
            ListChange::Pushed => drop(list.rewrite().pop_back()),
            ListChange::Popped(item) => list.rewrite().push_front(item),
        }
    }
}
