// Follows one review with the official client, and prints each event as a line of JSON.
const [, , modules, url, token, sessionId, transport] = process.argv;
const { io } = require(`${modules}/socket.io-client`);

const socket = io(url, { auth: { token }, transports: [transport], reconnection: true });
socket.on("connect", () => socket.emit("subscribe-session", { sessionId }));
socket.on("connect_error", (error) => {
  console.error(error.message);
  process.exit(1);
});
socket.onAny((name, data) => console.log(JSON.stringify([name, data])));
socket.on("session-completed", () => socket.emit("unsubscribe-session", { sessionId }));
socket.on("session-unsubscribed", () => socket.disconnect());
