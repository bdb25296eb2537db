// Preloaded, so that a server which would listen on every interface takes a free loopback port.
const { Server } = require("node:net");
const listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () =>
    console.error(`Listening at http://127.0.0.1:${this.address().port}/mcp`),
  );
};
