//! From the search's survivors to candidates, and how far to trust them.

use super::evidence::Evidence;
use super::guess::{Fit, surprise};
use super::{Candidate, Identification, Verdict};
use crate::hash::mix64;
use crate::options::Value;
use crate::ring::{NO_NODE, Ring};

/// The bits by which a candidate must beat chance, beyond those chosen to suit the observations.
/// About half pay for the number of guesses that the search makes.
const CONVINCING: f64 = 24.0;
/// The least agreement of a candidate: a cache can hold many stale keys.
const FITS: f64 = 0.7;
/// The least agreement that rules out a near relative, such as a ring with fewer points.
pub(super) const FITS_WELL: f64 = 0.85;
/// How far behind the best a candidate can be.
const MARGIN: f64 = 0.05;

/// The fraction of some probe keys that two fits put on different servers.
pub(super) fn disagreement(a: &Fit, b: &Fit) -> f64 {
    const PROBES: usize = 4096;
    // As text, since only some schemes take an integer for its own hash.
    let keys: Vec<String> = (0..PROBES as u64).map(|number| mix64(0, number).to_string()).collect();
    let [a, b] = [a, b].map(|fit| {
        let mut indices = vec![NO_NODE; PROBES];
        fit.ring.get_many(&keys, &mut indices);
        indices.into_iter().map(|index| fit.guess.order.get(index as usize))
    });
    a.zip(b).filter(|(a, b)| a != b).count() as f64 / PROBES as f64
}

pub(super) fn judge(evidence: &Evidence, fits: Vec<Fit>) -> Identification {
    let keys = evidence.sightings.len() as f64;
    let mut fits: Vec<Fit> = (fits.into_iter())
        .filter(|fit| fit.agreement() >= FITS - MARGIN)
        .filter_map(|fit| fit.guess.fit(evidence, &evidence.sightings))
        .filter(|fit| {
            fit.matches as f64 >= FITS * keys
                && fit.surprise - fit.guess.freedom(evidence) >= CONVINCING
        })
        .collect();
    fits.sort_by(|a, b| {
        b.matches
            .cmp(&a.matches)
            .then(a.guess.freedom(evidence).total_cmp(&b.guess.freedom(evidence)))
    });

    let mut kept: Vec<Fit> = Vec::new();
    for fit in fits {
        let close =
            kept.first().is_none_or(|best| (best.matches - fit.matches) as f64 <= MARGIN * keys);
        // An option that changes nothing for this pool makes no second candidate.
        let same = |other: &Fit| {
            other.guess.scheme.name == fit.guess.scheme.name && disagreement(other, &fit) == 0.0
        };
        if close && !kept.iter().any(same) {
            kept.push(fit);
        }
    }
    let (verdict, message) = if kept.is_empty() {
        without_candidates(evidence)
    } else {
        with_candidates(evidence, &kept)
    };
    let candidates = kept.into_iter().map(|fit| {
        let names = evidence.spellings[fit.guess.spelling]
            .iter()
            .cloned()
            .zip(evidence.spellings[0].iter().cloned());
        let observed_names = names.filter(|(spelled, observed)| spelled != observed).collect();
        let (agreement, unhashed_prefix) = (fit.agreement(), evidence.prefix.into());
        Candidate { ring: with_prefix(evidence, fit), agreement, observed_names, unhashed_prefix }
    });
    Identification { verdict, message, candidates: candidates.collect(), neighbours: Vec::new() }
}

/// The fit's ring, which holds the unhashed prefix too if its scheme has an option for that.
fn with_prefix(evidence: &Evidence, Fit { guess, ring, .. }: Fit) -> Ring {
    if evidence.prefix.is_empty() || !guess.scheme.has_option("hash_with_prefix") {
        return ring;
    }
    let prefixed = guess.with_option("prefix", Value::Text(evidence.prefix.into()));
    prefixed.and_then(|guess| guess.ring(evidence)).unwrap_or(ring)
}

fn too_few(evidence: &Evidence, reason: &str) -> (Verdict, String) {
    let (keys, enough) = (evidence.sightings.len(), (20 * evidence.servers.len()).max(200));
    (
        Verdict::TooFew,
        format!(
            "too few observations ({keys}): {reason}. Gather {} keys or more, from every server",
            enough.max(2 * keys)
        ),
    )
}

fn without_candidates(evidence: &Evidence) -> (Verdict, String) {
    if evidence.counts.iter().filter(|&&count| count > 0).count() < 2 {
        return too_few(evidence, "it takes keys on two servers or more to tell schemes apart");
    }
    let keys = evidence.sightings.len() as f64;
    if surprise(keys, FITS_WELL, evidence.chance())
        < CONVINCING + 4.0 * evidence.servers.len() as f64
    {
        return too_few(evidence, "even the right scheme might not stand out from chance");
    }
    let message = "nothing fits: no scheme puts most of these keys where they were seen. The clients may know the \
        servers by other names, or the pool may have changed lately";
    (Verdict::NothingFits, message.into())
}

/// The scheme, and the options that are not at their defaults.
fn title(Fit { guess, .. }: &Fit) -> String {
    let options = guess.options.changed(guess.scheme.options).into_iter();
    options.fold(guess.scheme.name.into(), |title, (name, value)| format!("{title} {name}={value}"))
}

fn with_candidates(evidence: &Evidence, fits: &[Fit]) -> (Verdict, String) {
    let (best, keys) = (&fits[0], evidence.sightings.len());
    let mut score = format!("{} of {keys} keys", best.matches);
    if !evidence.prefix.is_empty() {
        score += &format!(
            ", taken without the prefix {:?}, which the client stores but does not hash",
            evidence.prefix
        );
    }
    let name = title(best);
    let tied: Vec<&Fit> = fits.iter().filter(|fit| fit.matches == best.matches).collect();
    if (best.matches as f64) < FITS_WELL * keys as f64 {
        let doubt = "Either many keys are stale, or the cluster uses a relative of it with settings that were not tried";
        (Verdict::Partial, format!("only a partial fit: {name} places {score}. {doubt}"))
    } else if best.guess.unsure {
        too_few(
            evidence,
            &format!(
                "{name} places {score}, but other weights, counts of points or another order would too"
            ),
        )
    } else if !evidence.listed && evidence.counts.contains(&1) && keys < 7 * evidence.servers.len()
    {
        too_few(evidence, &format!("{name} places {score}, but a server may have gone unseen"))
    } else if best.matches < keys {
        let doubt = "The rest are stale, or the true ring differs a little in a weight, an option or a server";
        (Verdict::Likely, format!("likely: {name} places {score}. {doubt}"))
    } else if tied.len() > 1 {
        let names: Vec<_> = tied.iter().map(|fit| title(fit)).collect();
        let difference = match tied.iter().map(|fit| disagreement(best, fit)).fold(0.0, f64::max) {
            0.0 => "They agree on thousands of other keys too, but can differ once a server is added or goes down"
                .into(),
            part => format!(
                "They differ on about {:.1}% of other keys, so more observations would separate them",
                100.0 * part
            ),
        };
        (
            Verdict::Indistinguishable,
            format!("indistinguishable: {} each place {score}. {difference}", names.join(", ")),
        )
    } else {
        (Verdict::Identified, format!("identified: {name} places {score}"))
    }
}
