// Connects many official clients, and prints how many milliseconds each decision took to each.
const [, , modules, url, token, sessionId, clients] = process.argv;
const { io } = require(`${modules}/socket.io-client`);

const delays = [];
let [ready, done] = [0, 0];
for (let count = 0; count < Number(clients); count++) {
  const socket = io(url, { auth: { token }, transports: ["websocket"], forceNew: true });
  socket.on("connect", () => socket.emit("subscribe-session", { sessionId }));
  socket.on("session-subscribed", () => ++ready === Number(clients) && console.log("ready"));
  socket.on("decision-created", (data) => delays.push(Date.now() - Date.parse(data.timestamp)));
  socket.on("session-completed", () => {
    socket.disconnect();
    if (++done === Number(clients)) console.log(JSON.stringify(delays));
  });
}
