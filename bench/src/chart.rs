//! Draws delay against bytes as SVG: a panel for each link, a point for each peer.

use crate::peers::{self, Peer};

const COLUMNS: usize = 4;
const PANEL: (f64, f64) = (245.0, 235.0);
/// The plot's place and size in its panel.
const INSET: (f64, f64) = (48.0, 28.0);
const PLOT: (f64, f64) = (180.0, 165.0);
const TITLE_HEIGHT: f64 = 62.0;

/// Okabe and Ito's colours, which colour-blind readers can tell apart, each with a shape.
const MARKS: [(&str, &str); 7] = [
    (
        "#d55e00",
        "M0-9l2.6 6 6.4 .6-4.9 4.2 1.5 6.4-5.6-3.4-5.6 3.4 1.5-6.4-4.9-4.2 6.4-.6z",
    ),
    ("#56b4e9", TRIANGLE),
    ("#0072b2", SQUARE),
    ("#009e73", CIRCLE),
    ("#e69f00", TRIANGLE),
    ("#cc79a7", DIAMOND),
    ("#444444", CIRCLE),
];
const TRIANGLE: &str = "M0-6l6 10h-12z";
const SQUARE: &str = "M-4.5-4.5h9v9h-9z";
const DIAMOND: &str = "M0-6l6 6-6 6-6-6z";
const CIRCLE: &str = "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0";

/// One peer's result on one link. It has no delays if any of its runs collapsed.
pub(crate) struct Figures {
    pub(crate) peer: &'static Peer,
    pub(crate) frame_p99: Option<f64>,
    pub(crate) command_p99: Option<f64>,
    pub(crate) frame_p50: Option<f64>,
    pub(crate) bytes_per_s: f64,
    pub(crate) second_path_percent: f64,
    pub(crate) packets_down_per_s: f64,
}

pub(crate) fn draw(panels: &[(&str, Vec<Figures>)]) -> String {
    let width = COLUMNS as f64 * PANEL.0;
    let height = TITLE_HEIGHT + panels.len().div_ceil(COLUMNS) as f64 * PANEL.1;
    let mut svg = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12">"#
        ),
        r#"<rect width="100%" height="100%" fill="white"/>"#.into(),
        text(
            12.0,
            22.0,
            r#"font-size="15""#,
            "Frame delay against bytes sent: lower and further left is better",
        ),
    ];
    let measured = panels.first().into_iter().flat_map(|(_, results)| results);
    for (index, figures) in measured.enumerate() {
        let x = 22.0 + 110.0 * index as f64;
        svg.extend([
            mark(figures, x, 44.0),
            text(x + 13.0, 48.0, "", figures.peer.name),
        ]);
    }
    for (index, (link, results)) in panels.iter().enumerate() {
        let x = (index % COLUMNS) as f64 * PANEL.0 + INSET.0;
        let y = (index / COLUMNS) as f64 * PANEL.1 + INSET.1 + TITLE_HEIGHT;
        svg.push(format!(r#"<g transform="translate({x} {y})">"#));
        panel(&mut svg, link, results);
        svg.push("</g>".into());
    }
    svg.push("</svg>\n".into());
    svg.join("\n")
}

fn panel(svg: &mut Vec<String>, link: &str, results: &[Figures]) {
    let points: Vec<_> = results
        .iter()
        .filter_map(|figures| Some((figures, figures.bytes_per_s / 1000.0, figures.frame_p99?)))
        .collect();
    let across = Axis::to_hold(points.iter().map(|point| point.1), PLOT.0);
    let up = Axis::to_hold(points.iter().map(|point| point.2), PLOT.1);
    let (middle, end) = (r#"text-anchor="middle""#, r#"text-anchor="end""#);
    svg.push(text(
        0.0,
        -10.0,
        r#"font-weight="bold" font-size="14""#,
        link,
    ));
    for (value, x) in across.ticks() {
        svg.push(format!(
            r##"<path d="M{x:.1} 0v{}" stroke="#ddd"/>"##,
            PLOT.1
        ));
        svg.push(text(x, PLOT.1 + 15.0, middle, &value.to_string()));
    }
    for (value, y) in up.ticks() {
        svg.push(format!(
            r##"<path d="M0 {:.1}h{}" stroke="#ddd"/>"##,
            PLOT.1 - y,
            PLOT.0
        ));
        svg.push(text(-5.0, PLOT.1 - y + 4.0, end, &value.to_string()));
    }
    svg.push(text(PLOT.0 / 2.0, PLOT.1 + 30.0, middle, "kB/s"));
    svg.push(text(
        -PLOT.1 / 2.0,
        -36.0,
        r#"text-anchor="middle" transform="rotate(-90)""#,
        "p99, ms",
    ));
    for (figures, kb, ms) in points.into_iter().rev() {
        svg.push(mark(figures, across.place(kb), PLOT.1 - up.place(ms)));
    }
    let collapsed = results.iter().filter(|figures| figures.frame_p99.is_none());
    for (line, figures) in collapsed.enumerate() {
        let note = format!("{} collapsed", figures.peer.name);
        svg.push(text(
            PLOT.0,
            12.0 * line as f64 - 10.0,
            r#"text-anchor="end" font-size="10""#,
            &note,
        ));
    }
}

/// A linear scale from zero, with round ticks.
struct Axis {
    step: f64,
    steps: u32,
    length: f64,
}

impl Axis {
    fn to_hold(values: impl Iterator<Item = f64>, length: f64) -> Self {
        let most = values.fold(1.0, f64::max) * 1.03;
        let round =
            (0..12).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power)));
        let step = round
            .into_iter()
            .find(|step| step * 5.0 >= most)
            .unwrap_or(most);
        Self {
            step,
            steps: (most / step).ceil() as u32,
            length,
        }
    }

    fn place(&self, value: f64) -> f64 {
        value / (self.step * f64::from(self.steps)) * self.length
    }

    fn ticks(&self) -> impl Iterator<Item = (f64, f64)> {
        (0..=self.steps)
            .map(|tick| self.step * f64::from(tick))
            .map(|value| (value, self.place(value)))
    }
}

fn mark(figures: &Figures, x: f64, y: f64) -> String {
    let index = peers::ALL
        .iter()
        .position(|peer| peer.name == figures.peer.name);
    let (colour, shape) = MARKS[index.unwrap_or(0) % MARKS.len()];
    format!(
        r#"<path transform="translate({x:.1} {y:.1})" d="{shape}" fill="{colour}" stroke="white" stroke-width="0.7"/>"#
    )
}

fn text(x: f64, y: f64, attributes: &str, text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;");
    format!(r#"<text x="{x:.1}" y="{y:.1}" {attributes}>{text}</text>"#)
}
