//! Charts, pages and summaries.
