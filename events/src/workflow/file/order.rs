//! The graph that `needs` draws: its missing steps, its cycles, and what comes before each step.

use std::collections::BTreeSet;

use super::{Reader, StepSet, quote};

const MAX_NEEDS: usize = 20_000;
const CYCLE_STEPS_SHOWN: usize = 10;

impl Reader<'_> {
    /// Gives each step's needs.
    pub(super) fn order(&mut self) -> Option<Vec<Vec<usize>>> {
        let steps = &self.file.steps.value.0;
        if let Some(need) = steps.iter().flat_map(|(_, step)| &step.needs).nth(MAX_NEEDS) {
            return self.fault(need.referenced, format!("a workflow has at most {MAX_NEEDS} needs in all"));
        }
        self.places = steps.iter().enumerate().map(|(index, (key, _))| (key.value.as_str(), index)).collect();
        let mut needs = Vec::with_capacity(steps.len());
        for (_, step) in steps {
            let known = step.needs.iter().filter_map(|need| {
                let place = self.places.get(need.value.as_str()).copied();
                place.or_else(|| self.fault(need.referenced, format!("there is no step {}", quote(&need.value))))
            });
            needs.push(Vec::from_iter(known.collect::<BTreeSet<_>>()));
        }
        match ancestors(&needs) {
            Ok(ancestors) => self.ancestors = Some(ancestors),
            Err(cycle) => self.note_cycle(&cycle),
        }
        Some(needs)
    }

    fn note_cycle(&mut self, cycle: &[usize]) {
        let file = self.file;
        let mut names: Vec<_> = cycle.iter().take(CYCLE_STEPS_SHOWN).map(|step| file.step_name(*step)).collect();
        names.extend((cycle.len() > CYCLE_STEPS_SHOWN).then_some("…"));
        names.push(names[0]);
        let (key, step) = &file.steps.value.0[cycle[0]];
        let place = step.needs.iter().find(|need| need.value == names[1]).unwrap_or(key).referenced;
        self.note(place, format!("these steps form a cycle: {}. Remove one of the needs", names.join(" needs ")));
    }
}

/// Everything that each step needs, directly or not. Or else one cycle.
fn ancestors(needs: &[Vec<usize>]) -> Result<Vec<StepSet>, Vec<usize>> {
    let mut ancestors: Vec<Option<StepSet>> = vec![None; needs.len()];
    let mut entered = StepSet::default();
    for start in 0..needs.len() {
        // Depth first, on a stack of our own, because a chain can be as long as the workflow.
        let mut path = vec![(start, needs[start].iter())];
        while let Some((step, unvisited)) = path.last_mut() {
            entered.insert(*step);
            match unvisited.find(|need| ancestors[**need].is_none()) {
                Some(need) if entered.contains(*need) => {
                    return Err(path.iter().map(|(step, _)| *step).skip_while(|step| step != need).collect());
                }
                Some(need) => path.push((*need, needs[*need].iter())),
                None => {
                    let mut all = StepSet::default();
                    for need in &needs[*step] {
                        all.insert(*need);
                        ancestors[*need].iter().for_each(|earlier| all.add_all(earlier));
                    }
                    ancestors[*step] = Some(all);
                    path.pop();
                }
            }
        }
    }
    Ok(ancestors.into_iter().flatten().collect())
}
