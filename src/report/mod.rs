//! Tables, charts and pages, drawn from results alone.
