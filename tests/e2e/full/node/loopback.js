// Preloaded into programs that would listen on every interface. It pins them to loopback, and says
// on stderr which port they got.
const { Server } = require("node:net");

// Giving `listen` a host would make it asynchronous, and some callers read the port straight away.
const bind = Server.prototype._listen2;
Server.prototype._listen2 = function (_address, port, _family, ...rest) {
  bind.call(this, "127.0.0.1", port, 4, ...rest);
  console.error(`pinned to 127.0.0.1:${this.address().port}`);
};
