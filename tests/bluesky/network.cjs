// Runs Bluesky's own PDS, PLC directory and AppView on loopback, until standard input closes.
const dns = require("node:dns");
const net = require("node:net");

// The servers would bind every interface.
const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (...given) {
  const port = typeof given[0] === "object" ? given[0].port : given[0];
  return listen.call(this, { port, host: "127.0.0.1" }, given.find((a) => typeof a === "function"));
};

// And nothing here may look up another host.
dns.setServers([]);
const lookup = dns.lookup;
dns.lookup = (host, ...rest) =>
  ["localhost", "127.0.0.1"].includes(host)
    ? lookup("127.0.0.1", ...rest)
    : rest.at(-1)(new Error(`Refused to look up ${host}`));

const { TestNetwork } = require("@atproto/dev-env");

TestNetwork.create({ dbPostgresSchema: "delurk" }).then((network) => {
  const { bsky, plc, pds } = network;
  console.log(JSON.stringify({ server: bsky.url, plc: plc.url, allow: [pds.url] }));
  // Indexing is asynchronous. Any line asks for word when it has caught up.
  process.stdin.on("data", () => network.processAll().then(() => console.log("indexed")));
  process.stdin.on("end", () => process.exit());
});
