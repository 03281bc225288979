// All the tests run in one process, so that they share a browser.

import "./tasks.mjs";
import "./setting_up.mjs";
import "./settings.mjs";
import "./editing.mjs";
import "./files.mjs";
import "./operations.mjs";
import "./record.mjs";
import "./research.mjs";
import "./notes.mjs";
import "./automations.mjs";
import "./money.mjs";
import "./presses.mjs";
import "./safety.mjs";
import "./accessibility.mjs";
