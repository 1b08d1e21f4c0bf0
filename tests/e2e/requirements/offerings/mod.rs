//! Tools, prompts, resources, completion and tasks.
