/// The targets of one tuple.
#[derive(Debug)]
pub struct Chosen<'a> {
    pub(crate) first: Option<usize>,
    pub(crate) tuple: usize,
    /// Borrowed, so that the rest can stay in registers.
    pub(crate) extras: &'a mut Vec<(usize, usize)>,
}

impl Chosen<'_> {
    /// Adds the task at this position in [`Subscription::targets`](crate::grouping::Subscription::targets).
    #[inline]
    pub fn add(&mut self, position: usize) {
        match self.first {
            None => self.first = Some(position),
            Some(_) => self.extras.push((self.tuple, position)),
        }
    }
}
