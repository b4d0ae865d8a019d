//! Cases whose results were recorded from Flink 2.3. A comment marks each difference.

use std::time::Duration;

use storm_stream::Window;

use crate::script::play;
use crate::support::ms;

#[test]
fn case_01_a_window_closes_at_its_last_millisecond() {
    let output = play(Window::tumbling(ms(10)).collect(), "0 9 10 W8 W9 W19");
    assert_eq!(output, "[0,10){0,9}@W9 [10,20){10}@W19");
}

#[test]
fn case_02_times_before_1970_round_down() {
    let output = play(Window::tumbling(ms(10)).collect(), "-11 -10 -1 0");
    assert_eq!(output, "[-20,-10){-11}@end [-10,0){-10,-1}@end [0,10){0}@end");
}

#[test]
fn case_03_behind_the_watermark_is_not_late_while_the_window_is_open() {
    let output = play(Window::tumbling(ms(10)).collect(), "W5 3 W9");
    assert_eq!(output, "[0,10){3}@W9");
}

#[test]
fn case_04_a_closed_window_takes_nothing() {
    let output = play(Window::tumbling(ms(10)).collect(), "1 W9 9 10");
    assert_eq!(output, "[0,10){1}@W9 late:9 [10,20){10}@end");
}

#[test]
fn case_05_windows_close_in_order_and_empty_ones_give_nothing() {
    let output = play(Window::tumbling(ms(10)).collect(), "35 1 W100");
    assert_eq!(output, "[0,10){1}@W100 [30,40){35}@W100");
}

#[test]
fn case_06_a_watermark_never_goes_back() {
    let output = play(Window::tumbling(ms(10)).collect(), "W20 W5 7");
    assert_eq!(output, "late:7");
}

#[test]
fn case_07_an_offset_moves_every_window() {
    let output = play(Window::tumbling(ms(10)).offset(ms(3)).collect(), "2 3 12 13");
    assert_eq!(output, "[-7,3){2}@end [3,13){3,12}@end [13,23){13}@end");
}

/// Flink's offset may be negative. A `Duration` cannot be.
#[test]
fn case_08_a_negative_offset_is_the_size_less_that() {
    let output = play(Window::tumbling(ms(10)).offset(ms(10 - 3)).collect(), "-4 -3 6 7");
    assert_eq!(output, "[-13,-3){-4}@end [-3,7){-3,6}@end [7,17){7}@end");
}

/// Flink does not mark the repeated results.
#[test]
fn case_09_allowed_lateness_emits_a_window_again() {
    let output =
        play(Window::tumbling(ms(10)).allow_lateness(ms(5)).collect(), "1 W9 2 W13 3 W14 4");
    assert_eq!(output, "[0,10){1}@W9 [0,10){1,2}again@2 [0,10){1,2,3}again@3 late:4");
}

#[test]
fn case_10_a_window_that_begins_late_is_emitted_once() {
    let output = play(Window::tumbling(ms(10)).allow_lateness(ms(5)).collect(), "W11 2 W14");
    assert_eq!(output, "[0,10){2}again@2");
}

#[test]
fn case_11_the_greatest_lateness_saturates() {
    let output =
        play(Window::tumbling(ms(10)).allow_lateness(Duration::MAX).collect(), "1 W9 W1000 2");
    assert_eq!(output, "[0,10){1}@W9 [0,10){1,2}again@2");
}

#[test]
fn case_12_sliding_windows_overlap() {
    let output = play(Window::sliding(ms(10), ms(5)).collect(), "0 4 5");
    assert_eq!(output, "[-5,5){0,4}@end [0,10){0,4,5}@end [5,15){5}@end");
}

#[test]
fn case_13_late_means_that_no_window_took_it() {
    let output = play(Window::sliding(ms(10), ms(5)).collect(), "W9 7 W14 8");
    assert_eq!(output, "[5,15){7}@W14 late:8");
}

#[test]
fn case_14_sliding_windows_have_an_offset() {
    let output = play(Window::sliding(ms(10), ms(5)).offset(ms(1)).collect(), "-5");
    assert_eq!(output, "[-14,-4){-5}@end [-9,1){-5}@end");
}

#[test]
fn case_15_the_size_need_be_no_multiple_of_the_slide() {
    let output = play(Window::sliding(ms(10), ms(3)).collect(), "9 10");
    assert_eq!(output, "[0,10){9}@end [3,13){9,10}@end [6,16){9,10}@end [9,19){9,10}@end");
}

#[test]
fn case_16_a_slide_over_the_size_leaves_gaps() {
    let output = play(Window::sliding(ms(3), ms(10)).collect(), "2 5 W20 15 25");
    assert_eq!(output, "[0,3){2}@W20 late:15");
}

/// Flink closes the first at 19. See the next case.
#[test]
fn case_17_sessions_that_touch_merge() {
    let output = play(Window::session(ms(10)).collect(), "0 10 21 W19 W20");
    assert_eq!(output, "[0,20){0,10}@W20 [21,31){21}@end");
}

/// Flink gives [0,10) at 9, and then [10,20), so its sessions depend on when watermarks come.
#[test]
fn case_18_a_watermark_does_not_part_sessions_that_touch() {
    let output = play(Window::session(ms(10)).collect(), "0 W9 10");
    assert_eq!(output, "[0,20){0,10}@end");
}

#[test]
fn case_19_an_event_joins_two_sessions() {
    let output = play(Window::session(ms(10)).collect(), "0 18 9");
    assert_eq!(output, "[0,28){0,9,18}@end");
}

#[test]
fn case_20_a_late_event_can_make_sessions_overlap() {
    let output = play(Window::session(ms(10)).collect(), "0 18 W12 9");
    assert_eq!(output, "[0,10){0}@W12 [9,28){9,18}@end");
}

#[test]
fn case_21_lateness_is_judged_after_merging() {
    let output = play(Window::session(ms(10)).collect(), "20 W25 3 12 3");
    assert_eq!(output, "late:3 [3,30){3,12,20}@end");
}

/// Flink closes the second at 27, as in case 17.
#[test]
fn case_22_a_session_that_was_emitted_can_open_again() {
    let output =
        play(Window::session(ms(10)).allow_lateness(ms(20)).collect(), "0 18 W12 9 W27 W28");
    assert_eq!(output, "[0,10){0}@W12 [0,28){0,9,18}@W28");
}

#[test]
fn case_23_a_session_that_has_expired_is_not_merged() {
    let output = play(Window::session(ms(10)).allow_lateness(ms(20)).collect(), "0 18 W30 9");
    assert_eq!(output, "[0,10){0}@W30 [18,28){18}@W30 [9,28){9,18}again@9");
}

#[test]
fn case_24_closed_sessions_merge_within_their_lateness() {
    let output = play(Window::session(ms(10)).allow_lateness(ms(30)).collect(), "0 18 W30 9");
    assert_eq!(output, "[0,10){0}@W30 [18,28){18}@W30 [0,28){0,9,18}again@9");
}

/// Flink counts in order of arrival, without waiting for a watermark, and loses the remainder.
#[test]
fn case_25_count_windows_emit_their_remainder() {
    let output = play(Window::count(3).collect(), "1 2 3 4 5 6 7 W7");
    assert_eq!(output, "[1,4){1,2,3}@W7 [4,7){4,5,6}@W7 [7,8){7}@end");
}

/// Flink gives no last window, so 9 is in none of its results.
#[test]
fn case_26_count_windows_slide() {
    let output = play(Window::sliding_count(5, 2).collect(), "1 2 3 4 5 6 7 8 9 W9");
    assert_eq!(
        output,
        "[1,3){1,2}@W9 [1,5){1,2,3,4}@W9 [2,7){2,3,4,5,6}@W9 [4,9){4,5,6,7,8}@W9 [6,10){6,7,8,9}@end"
    );
}
