//! Messages, the life cycle and the utilities.
