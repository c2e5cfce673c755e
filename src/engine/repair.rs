//! Closes what a turn left open. The same function serves a crash, a panic, a cancel and an ordinary end.

use crate::session::{CallResult, Failure, Outcome, Record, SessionId, SessionState, task_report};

pub fn repair(state: &SessionState, outcome: Outcome) -> Vec<Record> {
    let results = state.open_calls.iter().map(|call| {
        let text = if call.started {
            "This call was interrupted, and its effect is unknown. Check before you repeat it."
        } else {
            "This call was not run."
        };
        Record::Result(CallResult::failure(&call.id, text))
    });
    let end = (!state.open_inputs.is_empty()).then(|| Record::TurnEnded { inputs: state.open_inputs.clone(), outcome });
    results.chain(end).collect()
}

/// Subagents outlive a turn, so only a crash leaves them open.
pub fn repair_tasks(state: &SessionState) -> Vec<Record> {
    let outcome = Outcome::Failed(Failure::internal(
        "It was interrupted when Sculler stopped, and may have done part of its work. Its task_id continues it.",
    ));
    let end = |child: &SessionId| {
        [
            Record::Note(task_report(child, Some((&outcome, "")))),
            Record::TaskEnded { child: child.clone(), outcome: outcome.clone() },
        ]
    };
    state.open_tasks.iter().flat_map(end).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::session::{CallId, InputId, OpenCall};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn repair_closes_everything_once(started in prop::collection::vec(any::<bool>(), 0..6), inputs in 0..3usize) {
            let mut state = SessionState::new("/".into(), Vec::new());
            state.open_calls = started.iter().map(|&started| OpenCall { id: CallId::mint(), started }).collect();
            state.open_inputs = (0..inputs).map(|_| InputId::mint()).collect();

            let records = repair(&state, Outcome::Cancelled);
            prop_assert_eq!(records.len(), started.len() + inputs.min(1));
            for (record, started) in records.iter().zip(&started) {
                let Record::Result(result) = record else { panic!("results come first") };
                prop_assert_eq!(result.output.text.contains("effect is unknown"), *started);
            }
            records.iter().for_each(|record| state.apply(record));
            prop_assert!(repair(&state, Outcome::Cancelled).is_empty());
        }
    }
}
