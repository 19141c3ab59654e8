//! Suggestions for mistyped names.

/// The candidate most like `name`, whatever their case, unless none is much like it.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let likeness =
        |candidate: &str| strsim::normalized_damerau_levenshtein(&name, &candidate.to_lowercase());
    let scored = candidates.into_iter().map(|candidate| (likeness(candidate), candidate));
    let (score, best) = scored.max_by(|first, second| first.0.total_cmp(&second.0))?;
    (score >= 0.5).then_some(best)
}

/// The end of a message about the unknown `name`: the nearest candidate, or else the first few.
pub fn suggestion<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 12;
    let candidates: Vec<&str> = candidates.into_iter().collect();
    if let Some(best) = nearest(name, candidates.iter().copied()) {
        return format!("did you mean `{best}`?");
    }
    let more = if candidates.len() > LISTED { ", ..." } else { "" };
    format!("choose from {}{more}", candidates[..candidates.len().min(LISTED)].join(", "))
}
