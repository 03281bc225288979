//! The templates in `prompts/`. Text is logged as it was rendered, so a template can change freely.

macro_rules! templates {
    ($folder:literal: $($name:ident = $file:literal,)*) => {
        $(pub const $name: &str = include_str!(concat!("../prompts/", $folder, "/", $file, ".md")).trim_ascii_end();)*
    };
}

templates! {
    // A system prompt is a role, a mode and the rules, and then the project's and the agent's own instructions.
    "system":
    CHANNEL_CHAT = "channel_chat",
    CHAT = "chat",
    CHILD = "child",
    COMPLEX = "complex",
    GOAL = "goal",
    HOUSE_STYLE = "house_style",
    LEAD = "lead",
    PUBLISHING = "publishing",
    QUERY = "query",
    RESEARCH = "research",
    RULES = "rules",
    SIMPLE = "simple",
}

templates! {
    // The first message, which is said again after each summary.
    "opening":
    ASK = "ask",
    ASSIGNMENT = "assignment",
    BEGIN_LEADING = "begin_leading",
    BUDGET = "budget",
    CONTRACT = "contract",
    DESK = "desk",
    DRAFT = "draft",
    EXPLORE = "explore",
    FIRING = "firing",
    LAST_FIRING = "last_firing",
    PART_OF = "part_of",
    PLAN_TURN = "plan_turn",
    ROUTE = "route",
    RUN_PLAN = "run_plan",
    SKILLS = "skills",
    SUMMARY_SO_FAR = "summary_so_far",
    TASK = "task",
}

templates! {
    // What the runtime says later.
    "remarks":
    ANSWER_NOW = "answer_now",
    BUDGET_WARNING = "budget_warning",
    CLOSING = "closing",
    CONSULTED = "consulted",
    CONSULTED_NOTHING = "consulted_nothing",
    CUT_OFF = "cut_off",
    DECISIONS = "decisions",
    GO_ON = "go_on",
    LAST_TASK = "last_task",
    LIMIT_WARNING = "limit_warning",
    LOOPING = "looping",
    MORE_REPORTS = "more_reports",
    PROOF = "proof",
    REPORTS = "reports",
    RESTORED = "restored",
    REVIEW_NOW = "review_now",
    SENT_BACK = "sent_back",
    SIGN_OFF_LAPSED = "sign_off_lapsed",
    SUMMARISE = "summarise",
    SUMMARISE_SHORTER = "summarise_shorter",
    TEAM_GOAL_EDITED = "team_goal_edited",
    TIME = "time",
    WRITE_UP = "write_up",
}

templates! {
    // Every project has these, until it saves its own under the same name.
    "skills":
    EARNINGS_REVIEW = "earnings-review",
    MORNING_BRIEFING = "morning-briefing",
    PRICE_MOVE = "price-move",
}
