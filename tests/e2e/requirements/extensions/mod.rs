//! The extensions for tasks and for skills.

mod skill_requests;
mod skills;
mod task_requests;
mod tasks;

use mcpx_harness::Revision;

const MODERN: Revision = Revision::Jul2026;
const CALL: &str = "tools/call";
const READ: &str = "resources/read";
const TASKS: &str = "io.modelcontextprotocol/tasks";
const SKILLS: &str = "io.modelcontextprotocol/skills";
