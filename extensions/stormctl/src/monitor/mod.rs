//! The live table. It shows the UI's recent window, so its figures agree with the web page's.

mod screen;
mod tables;

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use screen::Screen;
use storm_api::{ComponentPage, Topology};

use crate::arguments::Monitor;
use crate::output::{print_json, visible};
use crate::remote::{Steering, UiClient, choices};

const RECENT: &str = "?window=recent";
/// It looks this often however seldom it draws, since a UI waits only so long after its run's end.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub fn watch(ui: &UiClient, options: &Monitor, as_json: bool) -> Result<()> {
    let (id, mut screen) = (ui.find(&options.name)?.id, Screen::new());
    let (mut shown, mut due) = (0, Instant::now());
    loop {
        let topology: Topology = ui.watch(&[&id], RECENT)?;
        let summary = &topology.summary;
        if summary.ending.is_some() || Instant::now() >= due {
            let component =
                options.component.as_ref().map(|name| component(ui, &id, name, options));
            match (component.transpose()?, as_json) {
                (None, true) => print_json(&topology)?,
                (Some(page), true) => print_json(&page)?,
                (page, false) => screen.draw(lines(&screen, &topology, page.as_ref(), options))?,
            }
            (shown, due) = (shown + 1, Instant::now() + options.interval);
        }
        if let Some(failure) = &summary.failure {
            bail!("topology `{}` failed: {failure}", summary.name);
        } else if summary.ending.is_some() || options.count == Some(shown) {
            return Ok(());
        }
        sleep(due.saturating_duration_since(Instant::now()).min(LONGEST_PAUSE));
    }
}

fn component(ui: &UiClient, id: &str, name: &str, options: &Monitor) -> Result<ComponentPage> {
    let mut page: ComponentPage = ui.get(&[id, "component", name], RECENT)?;
    if let Some(stream) = &options.stream {
        let known = choices(page.output_stats.iter().map(|it| &*it.stream));
        page.output_stats.retain(|it| it.stream == *stream);
        ensure!(!page.output_stats.is_empty(), "`{name}` has no stream `{stream}`; {known}");
    }
    Ok(page)
}

/// The findings come before the tables, which a short window cuts off.
fn lines(
    screen: &Screen,
    topology: &Topology,
    component: Option<&ComponentPage>,
    options: &Monitor,
) -> Vec<String> {
    let summary = &topology.summary;
    let time = match summary.ending {
        Some(_) => "the whole run".to_owned(),
        None => {
            format!("the last {:.0}s, after {}", topology.window_seconds, summary.uptime.uptime)
        }
    };
    let title = format!("{} is {}. Figures are of {time}.", summary.name, summary.status);
    let findings = summary.findings.iter().flat_map(|it| {
        screen.wrap(&visible(
            &[&*it.headline, &it.detail, it.error.as_deref().unwrap_or_default()].join(" "),
        ))
    });
    let mut parts = vec![vec![visible(&title)], findings.collect()];
    parts.extend(match component {
        None => tables::of_topology(topology, options.watch),
        Some(page) => tables::of_component(page, options.watch),
    });
    parts.retain(|part| !part.is_empty());
    parts.join(&String::new())
}
