//! Elicitation, sampling, roots, and requests of several rounds.
