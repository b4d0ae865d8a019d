//! The page's files, compiled in. They hold no figures, so they need no token.

use axum::Router;
use axum::routing::get;

macro_rules! files {
    ($($type:literal: $($name:literal)*;)*) => {
        [$($((concat!("/", $name), $type, include_str!(concat!("../web/", $name))),)*)*]
    };
}

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let page = ("/", "text/html; charset=utf-8", include_str!("../web/index.html"));
    let files = files! {
        "image/svg+xml": "icon.svg";
        "text/css; charset=utf-8": "style/theme.css" "style/page.css" "style/figures.css";
        "text/javascript; charset=utf-8":
            "api.js" "dom.js" "format.js" "main.js" "route.js"
            "pages/component.js" "pages/overview.js" "pages/topology.js"
            "parts/actions.js" "parts/chart.js" "parts/columns.js" "parts/findings.js"
            "parts/frame.js" "parts/graph.js" "parts/layout.js" "parts/lookup.js" "parts/sample.js"
            "parts/state.js" "parts/table.js" "parts/zoom.js";
    };
    files.into_iter().chain([page]).fold(Router::new(), |router, (path, media_type, text)| {
        router.route(path, get(([("content-type", media_type)], text)))
    })
}
