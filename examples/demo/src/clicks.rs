//! A made-up access log, the same on every run.

const PAGES: [&str; 8] =
    ["/", "/search", "/product", "/basket", "/checkout", "/account", "/help", "/about"];
const ONE_GARBLED_IN: u64 = 50;

/// The line with this number: the number, the visitor's address and the page.
pub fn line(number: u64) -> String {
    if number % ONE_GARBLED_IN == ONE_GARBLED_IN - 1 {
        return format!("{number} -");
    }
    let [.., host, page] = number.wrapping_mul(0x9e37_79b9_7f4a_7c15).to_le_bytes();
    // Each page has half the visits of the one before, which gives `pages` a skew to see.
    let page = PAGES[(page.leading_zeros() as usize).min(PAGES.len() - 1)];
    format!("{number} 203.0.113.{host} {page}")
}
