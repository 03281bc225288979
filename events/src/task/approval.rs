//! Reads a typed answer to a sign-off card.
//!
//! Every phrase must be a known one, so a condition, a question or a negation can only make the words feedback, which
//! is the safe reading.

const BREAKS: [char; 9] = [',', '.', '!', ';', ':', '-', '–', '—', '\n'];
const APPROVALS: &str = "approve|approved|i approve|approve it|i approve it|i approve this|reviewed and approved|\
    accepted|i accept|i accept it|i accept this|sign off|signed off|i sign off|yes|yes please|ok|okay|lgtm|ship it|\
    go ahead|please go ahead|go ahead and finish|proceed|please proceed|all good|good to go|perfect|looks good|\
    looks good to me|looks great|looks fine|looks perfect|this looks good|that looks good|👍";
/// These may stand beside an approval, and are none by themselves.
const COURTESIES: &str = "please|thanks|thank you|many thanks|thanks a lot|thank you very much|great|excellent|\
    well done|good work|great work|nice work|excellent work|good job|great job|nice job|no changes|no changes needed|\
    no further changes|nothing to add";
/// So may praise: one of these, then one of [`PRAISE`].
const SUBJECTS: &str = "this is|that is|it is|that's|it's|this looks|that looks|it looks|everything looks|exactly|just";
const PRAISE: &str = "good|great|fine|right|correct|excellent|perfect|what i wanted|what we wanted|what i needed|\
    what we needed|what i asked for|what we asked for";

/// Whether the words approve beyond doubt.
pub(super) fn is_clear_approval(text: &str) -> bool {
    let text = text.to_lowercase().replace('’', "'");
    let phrases = || text.split(BREAKS).map(str::trim).filter(|phrase| !phrase.is_empty());
    phrases().any(|phrase| is_among(APPROVALS, phrase))
        && phrases().all(|phrase| is_among(APPROVALS, phrase) || is_among(COURTESIES, phrase) || is_praise(phrase))
}

fn is_among(known: &str, phrase: &str) -> bool {
    known.split('|').any(|known| known == phrase)
}

fn is_praise(phrase: &str) -> bool {
    let mut rests = SUBJECTS.split('|').filter_map(|subject| phrase.strip_prefix(subject)?.strip_prefix(' '));
    rests.any(|rest| is_among(PRAISE, rest.strip_prefix("exactly ").or(rest.strip_prefix("just ")).unwrap_or(rest)))
}

#[cfg(test)]
mod tests {
    use super::is_clear_approval;

    #[test]
    fn an_approval_may_come_with_thanks_and_praise() {
        for text in [
            "Approved.",
            "Looks good, ship it!",
            "yes, thanks",
            "Approved - go ahead",
            "Great work, I approve this",
            "👍",
            "This is what I wanted. Approved.",
            "That’s exactly what we asked for, thank you. Signed off, no changes needed.",
        ] {
            assert!(is_clear_approval(text), "{text}");
        }
    }

    #[test]
    fn a_doubt_a_condition_or_praise_alone_is_feedback() {
        for text in [
            "",
            "thanks",
            "ok?",
            "not approved",
            "No. Approved.",
            "Yes, but fix the table",
            "approve after the call",
            "This is what I wanted.",
            "This is not what I wanted. Approved.",
            "This is almost what I wanted. OK.",
            "This is what I wanted, once the table is fixed. Approved.",
            "This is what I wanted. Approved?",
            "Approved. Also send it to the client.",
        ] {
            assert!(!is_clear_approval(text), "{text}");
        }
    }
}
