//! The savings as a bar chart.

use std::fmt::Write;

use super::Group;

const SERIES: [(&str, &str); 2] = [("bytes", "#2166ac"), ("instructions", "#e08214")];
const LEFT: f64 = 90.0;
const LONGEST_BAR: f64 = 430.0;

/// A pair of bars for each group, with a gap between sections.
pub fn svg(sections: &[Vec<Group>]) -> String {
    let most = sections
        .iter()
        .flatten()
        .flat_map(|group| &group.saved[..SERIES.len()])
        .fold(1.0, |most, &saved| saved.max(most));
    let mut body = String::from(
        "<text x=\"10\" y=\"20\" font-weight=\"bold\">Saved over llc -O3 (static counts)</text>\n",
    );
    for (x, (name, colour)) in [380, 450].into_iter().zip(SERIES) {
        _ = writeln!(body, "<text x=\"{x}\" y=\"20\" fill=\"{colour}\">■ {name}</text>");
    }
    let mut y = 26;
    for section in sections {
        y += 10;
        for Group { name, saved, .. } in section {
            _ = writeln!(
                body,
                "<text x=\"{}\" y=\"{}\" text-anchor=\"end\">{name}</text>",
                LEFT - 8.0,
                y + 15
            );
            for (saved, (_, colour)) in saved.iter().zip(SERIES) {
                let width = LONGEST_BAR * saved.max(0.0) / most;
                _ = writeln!(
                    body,
                    "<rect x=\"{LEFT}\" y=\"{y}\" width=\"{width:.0}\" height=\"10\" fill=\"{colour}\"/>"
                );
                _ = writeln!(
                    body,
                    "<text x=\"{:.0}\" y=\"{}\" font-size=\"10\">{saved:.1}%</text>",
                    LEFT + width + 4.0,
                    y + 9
                );
                y += 11;
            }
            y += 5;
        }
    }
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"570\" height=\"{}\" font-family=\"sans-serif\" font-size=\"12\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{body}</svg>\n",
        y + 6
    )
}
