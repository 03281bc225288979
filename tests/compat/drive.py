# mypy: disable-error-code="import-not-found"
"""Drives a task through the client that a test has just generated, and prints what it saw."""

import json
import sys

from deskhand_client import AuthenticatedClient, models
from deskhand_client.api.sessions import put_projects_project_agents_name as save_agent
from deskhand_client.api.tasks import get_tasks_id as get_task
from deskhand_client.api.tasks import get_tasks_id_timeline as get_timeline
from deskhand_client.api.tasks import post_projects_project_agents_name_tasks as give_task
from deskhand_client.api.tasks import post_tasks_id_cards as answer_cards


def main(url: str, token: str) -> None:
    client = AuthenticatedClient(base_url=url, token=token)
    definition = models.AgentDefinition.from_dict({"instructions": "You write notes.", "tools": {"write_file": "ask"}})
    agent = save_agent.sync("default", "analyst", client=client, body=definition)

    goal = models.NewTask(goal="note.md exists", budget=100)
    task = give_task.sync("default", "analyst", client=client, body=goal, idempotency_key="first")
    (card,) = get_task.sync(task.id, client=client, until="waiting", wait="60s").cards
    refusal = give_task.sync("default", "analyst", client=client, body=goal)

    approval = models.CardsAnswer(cards=[card.id], decision=models.CardDecision.APPROVE)
    answer_cards.sync(task.id, client=client, body=approval)
    ended = get_task.sync(task.id, client=client, wait="60s")
    assert ended.state is models.TaskState.DONE, ended
    assert get_timeline.sync(task.id, client=client).items

    print(json.dumps({"agent": agent.name, "card": card.tool, "refusal": refusal.code, "summary": ended.summary}))


if __name__ == "__main__":
    main(*sys.argv[1:])
