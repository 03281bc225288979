//! Hand-offs, as the actors carry them out: a command on its way, and what its sender does with the answer.

use super::{super::fixture, world::World};
use crate::{
    StreamId,
    allowance::{Pool, PoolCommand, PoolId},
    meter,
    task::{Command, Draw, Need, Work, Worked},
};

#[derive(Clone, Debug)]
pub struct Letter {
    from: StreamId,
    hop: Hop,
}

#[derive(Clone, Debug)]
enum Hop {
    /// To a task. Once it is taken, the sender is given `then`.
    Task {
        to: StreamId,
        command: Command,
        then: Option<Worked>,
    },
    Draw {
        draw: Draw,
        at_least: u64,
    },
    Recall {
        pool: PoolId,
        holder: StreamId,
        epoch: u64,
    },
    Close {
        pool: PoolId,
        close: PoolCommand,
        then: Option<Worked>,
    },
}

impl World {
    pub fn post(&mut self, to: &StreamId, worked: Worked) {
        self.send(to, Hop::Task { to: to.clone(), command: Command::Worked(worked), then: None });
    }

    fn send(&mut self, from: &StreamId, hop: Hop) {
        self.letters.push(Letter { from: from.clone(), hop });
    }

    /// Starts work that has no outside effect. It may already be under way.
    pub(crate) fn hand_off(&mut self, stream: &StreamId, work: Work) {
        let task = self.tasks[stream].state.clone();
        let sibling = |id| StreamId::task(&stream.project, id);
        let hop = match work {
            Work::Prepare => match task.need(&self.facts(stream).unwrap()) {
                Some(Need::Conversation) => return self.post(stream, fixture::prepared()),
                Some(Need::Allowance(draw)) => Hop::Draw { at_least: draw.wanted, draw },
                Some(Need::Recall) => return self.recall_all(stream, &PoolId::budget(stream.clone()), &task.pool),
                Some(Need::Slot) | None => return self.advance(stream),
            },
            Work::Direct { child, version } => {
                let command = Command::Obey(Box::new(task.orders_for(child).unwrap()));
                Hop::Task { to: sibling(child), command, then: Some(Worked::Directed { child, version }) }
            }
            Work::Report { dispatch } => {
                let command = Command::Report { child: task.spec.id, report: Box::new(task.report().unwrap()) };
                Hop::Task {
                    to: sibling(task.spec.parent().unwrap()),
                    command,
                    then: Some(Worked::Reported { dispatch }),
                }
            }
            Work::Return { pool, epoch, used } => {
                let close = PoolCommand::Close { spender: stream.clone(), epoch, used };
                Hop::Close { pool: pool.clone(), close, then: Some(Worked::Returned { pool, epoch }) }
            }
            Work::ReportPause { version } => {
                let command =
                    Command::ChildPaused { child: task.spec.id, version, pause: task.pause().unwrap().clone() };
                Hop::Task { to: sibling(task.spec.parent().unwrap()), command, then: None }
            }
            Work::CallModel { .. } | Work::RunTool { .. } | Work::FollowUp { .. } | Work::WatchFiles { .. } => {
                unreachable!("{work:?}")
            }
        };
        self.send(stream, hop);
    }

    fn recall_all(&mut self, from: &StreamId, id: &PoolId, pool: &Pool) {
        for (holder, epoch) in pool.holders().filter(|(holder, _)| *holder != from) {
            self.send(from, Hop::Recall { pool: id.clone(), holder: holder.clone(), epoch });
        }
    }

    fn tell_pool(&mut self, id: &PoolId, command: PoolCommand) -> Pool {
        if id.is_budget() {
            self.tell(&id.owner, Command::Pool(command)).unwrap();
            return self.tasks[&id.owner].pool.clone();
        }
        self.meter.when(meter::Command::Pool { period: id.period.clone(), command }, &()).unwrap();
        self.meter.pool(&id.period).cloned().unwrap_or_default()
    }

    /// Carries the command out. Its sender only hears of it if `is_acknowledged`.
    pub fn deliver(&mut self, Letter { from, hop }: Letter, is_acknowledged: bool) {
        let answer = match hop {
            Hop::Task { to, command, then } => {
                self.tell(&to, command).unwrap();
                then.filter(|then| !matches!(then, Worked::Directed { .. }) || self.tasks[&to].children.are_directed())
            }
            Hop::Close { pool, close, then } => {
                self.tell_pool(&pool, close);
                then
            }
            Hop::Recall { pool, holder, epoch } => {
                self.tell(&holder, Command::Recall { pool: pool.clone(), epoch }).unwrap();
                if let Some(used) = self.tasks[&holder].allowance(&pool).and_then(|held| held.final_use(epoch)) {
                    self.send(
                        &from,
                        Hop::Close { pool, close: PoolCommand::Close { spender: holder, epoch, used }, then: None },
                    );
                }
                None
            }
            Hop::Draw { draw, at_least } => self.draw(&from, draw, at_least),
        };
        if let Some(worked) = answer.filter(|_| is_acknowledged) {
            self.post(&from, worked);
        }
    }

    fn draw(&mut self, spender: &StreamId, draw: Draw, at_least: u64) -> Option<Worked> {
        let Draw { pool: id, epoch, least, wanted, up_to } = draw.clone();
        let pool = self.tell_pool(&id, PoolCommand::Draw { spender: spender.clone(), epoch, at_least, up_to });
        let granted = pool.granted_to(spender, epoch);
        let is_alone = pool.holders().all(|(holder, _)| holder == spender);
        if granted >= at_least || (at_least == least && is_alone) {
            return Some(Worked::Granted { pool: id, epoch, granted, is_all_there_is: granted < wanted });
        }
        self.recall_all(spender, &id, &pool);
        if at_least > least {
            self.send(spender, Hop::Draw { draw, at_least: least });
        }
        None
    }
}
