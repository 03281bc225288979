//! Draws on shared limits, recalls idle grants, and gives back what is left.

use deskhand_events::{
    StreamId,
    allowance::{Pool, PoolCommand, PoolId},
    meter::{self, Meter},
    task::{Command, Draw, Task, Worked},
};
use futures_util::{StreamExt, TryStreamExt, future::select_ok, stream};

use super::{Context, Result};

const RECALLS_AT_ONCE: usize = 32;

/// A spender and the epoch of its account.
type Holder = (StreamId, u64);

/// Sends the command to the pool's owner, and reads the pool as it then is.
async fn send<T>(context: &Context, id: &PoolId, command: PoolCommand, read: impl FnOnce(&Pool) -> T) -> Result<T> {
    let Context { node, origin, .. } = context;
    if id.is_budget() {
        return Ok(read(&node.send::<Task>(&id.owner, Command::Pool(command), origin.clone()).await?.pool));
    }
    node.views().watch(&id.owner, |meter: &Meter| meter.count.is_none()).await?;
    let command = meter::Command::Pool { period: id.period.clone(), command };
    let meter = node.send::<Meter>(&id.owner, command, origin.clone()).await?;
    Ok(read(meter.pool(&id.period).unwrap_or(&Pool::default())))
}

fn others(pool: &Pool, spender: &StreamId) -> Vec<Holder> {
    pool.holders().filter(|(holder, _)| *holder != spender).map(|(holder, epoch)| (holder.clone(), epoch)).collect()
}

/// Asks for a whole call, then for a smaller one once the idle grants are back. The answer is final only when no
/// other account is open, so that nobody is told that a limit is reached while a call in flight may leave some over.
pub(super) async fn draw(context: &Context, Draw { pool, epoch, least, wanted, up_to }: Draw) -> Result {
    let spender = &context.stream;
    let ask = async |at_least| {
        let command = PoolCommand::Draw { spender: spender.clone(), epoch, at_least, up_to };
        let read = |pool: &Pool| match pool.granted_to(spender, epoch) {
            granted if granted >= at_least => (granted, Vec::new()),
            granted => (granted, others(pool, spender)),
        };
        send(context, &pool, command, read).await
    };
    let (mut granted, mut holders) = ask(wanted).await?;
    while granted < wanted {
        let in_flight = recall(context, &pool, holders).await?;
        (granted, holders) = ask(least).await?;
        if holders.is_empty() {
            break;
        }
        // One that is still drawing may yet need what this task holds, so the rules look again after a back-off.
        let Some(in_flight) = in_flight else { return Ok(None) };
        any_settles(context, in_flight).await?;
    }
    Ok(Some(Worked::Granted { is_all_there_is: granted < wanted, pool, epoch, granted }))
}

pub(super) async fn recall_own(context: &Context) -> Result {
    let pool = PoolId::budget(context.stream.clone());
    let in_flight = recall(context, &pool, others(&context.task.pool, &context.stream)).await?;
    any_settles(context, in_flight.unwrap_or_default()).await?;
    Ok(None)
}

/// Closes each idle account. Gives the holders that have a call in flight, each with that call's number, or `None` if
/// one keeps its grant for a call that has yet to start.
async fn recall(context: &Context, pool: &PoolId, holders: Vec<Holder>) -> Result<Option<Vec<(StreamId, u64)>>> {
    let recall_one = async |(spender, epoch): Holder| {
        let command = Command::Recall { pool: pool.clone(), epoch };
        let holder = context.node.send::<Task>(&spender, command, context.origin.clone()).await?;
        match holder.allowance(pool).and_then(|allowance| allowance.final_use(epoch)) {
            Some(used) => send(context, pool, PoolCommand::Close { spender, epoch, used }, |_| None).await,
            None => Ok(Some(holder.call.is_some().then_some((spender, holder.counts.calls)))),
        }
    };
    let recalled = stream::iter(holders).map(recall_one).buffer_unordered(RECALLS_AT_ONCE);
    Ok(recalled.try_collect::<Vec<_>>().await?.into_iter().flatten().collect())
}

async fn any_settles(context: &Context, in_flight: Vec<(StreamId, u64)>) -> Result<()> {
    let settles = in_flight.iter().map(|(holder, call)| {
        let has_settled = move |task: &Task| task.call.is_none() || task.counts.calls != *call;
        Box::pin(context.node.views().watch::<Task>(holder, has_settled))
    });
    if !in_flight.is_empty() {
        select_ok(settles).await?;
    }
    Ok(())
}

pub(super) async fn give_back(context: Context, pool: PoolId, epoch: u64, used: u64) -> Result {
    send(&context, &pool, PoolCommand::Close { spender: context.stream.clone(), epoch, used }, |_| ()).await?;
    Ok(Some(Worked::Returned { pool, epoch }))
}
