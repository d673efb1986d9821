// Shows the unit's state: what goes on now, the news and the health.

import { byId, element, show } from "./dom.js";

const EARLIEST_DATE = 1e8; // a smaller time counts from the start of a file
const MOODS = { running: "good", starting: "fair", degraded: "fair", no_camera: "bad", stopped: "bad" };

let hasStopped = false; // then the silence that follows needs no other explanation

export function showState(state) {
  const { status, counts } = state;
  hasStopped = status.state === "stopped";
  document.querySelector("main").hidden = false;
  document.title = `${status.camera} · groupwatch`;
  byId("camera").textContent = status.camera;
  showPill(...(state.video_ended ? ["ended", "faint"] : [spoken(status.state), MOODS[status.state]]));
  showStale(state.stale, ...staleWords(state));

  const raised = Object.keys(counts?.rules ?? {}).filter((rule) => counts.rules[rule]);
  show("warnings", [
    ...raised.map((rule) => element("li", { className: "bad" }, `Alert: ${rule}`)),
    ...status.problems.map((problem) => element("li", { className: "fair" }, problem)),
  ]);
  show("groups", state.groups.map(chip));
  show("counts", terms(counts && !state.stale ? countRows(counts) : [["People", "unknown"]]));
  show("events", state.events.map(notice));
  show("alerts", state.alerts.map(notice));
  show("budgets", state.budgets && status.age_ms.p99 !== null ? meters(status, state.budgets) : []);
  show("health", terms(healthRows(status)));
}

export function showCameras(states) {
  const link = ([camera, state]) =>
    element("a", { href: `?${new URLSearchParams({ camera })}`, className: `pill ${MOODS[state]}` }, camera);
  const others = Object.keys(states).some((camera) => camera !== byId("camera").textContent);
  show("cameras", others ? Object.entries(states).map(link) : []);
}

export function showOffline() {
  if (hasStopped) return;
  showPill("offline", "bad");
  showStale(true, "No connection", "groupwatch does not answer. Nothing on this page is live.");
}

function showPill(text, mood) {
  byId("state").className = `pill ${mood}`;
  show("state", [text]);
}

function showStale(stale, cause, detail) {
  document.body.classList.toggle("stale", stale);
  byId("stale").hidden = !stale;
  show("stale-cause", [cause]);
  show("stale-detail", [detail]);
}

function staleWords({ status, picture_age_s: age, video_ended: ended }) {
  if (ended) return ["The video has ended", "Start groupwatch again to play it once more."];
  if (status.state === "stopped") return ["groupwatch has stopped", "Nothing on this page is live."];
  const cause = { starting: "Starting", no_camera: "The camera is down" }[status.state] ?? "No new picture";
  return [cause, age === null ? "There is no picture yet." : `This picture is ${duration(age)} old.`];
}

function countRows({ people, activity, queues, zones, lines }) {
  return [
    ["People", people],
    ["Scene", activity && spoken(activity)],
    ...queues.map((queue) => ["Queue", `${crowd(queue.length)}, waiting up to ${duration(queue.longest_wait_s)}`]),
    ...Object.entries(zones).map(([name, zone]) => [name, crowd(zone.people)]),
    ...Object.entries(lines).map(([name, line]) => [name, `${line.in} in, ${line.out} out`]),
  ];
}

function healthRows(status) {
  const { ground } = status;
  return [
    ["Frames", `${status.fps} a second`],
    ["Detector", status.detector_fps && `${status.detector_fps} a second on ${status.backend}`],
    ["Camera", ground && `${ground.mounting_height.toFixed(1)} m up, ${Math.round(ground.pitch)}° down`],
    ["Ground plane", ground && `${Math.round(100 * ground.settled)}% settled`],
    ["Messages", `${status.outbox} waiting, ${status.late} late, ${status.lost} lost`],
    ["Temperature", status.temperature_c && `${status.temperature_c} °C`],
    ["Power mode", status.power_mode],
    ["Running for", duration(status.uptime_s)],
    ["Version", status.version],
  ];
}

// A frame's tracks, groups and events are handed over together, so one delay stands against all three budgets.
function meters({ age_ms: { p99: delayMs }, detection_delay_ms: answers }, budgets) {
  const heading = element("p", {}, element("strong", {}, `${Math.round(delayMs)} ms`), " delay, 99th percentile");
  const delays = { tracks: delayMs, groups: delayMs, events: delayMs, ...(answers && { detection: answers.p99 }) };
  const rows = Object.entries(delays).flatMap(([name, delay]) => {
    const budget = budgets[`${name}_ms`];
    const bar = element("progress", { max: budget, value: delay, className: delay > budget ? "bad" : "good" });
    return [element("span", {}, name), bar, element("span", {}, `of ${budget} ms`)];
  });
  return [heading, ...rows];
}

function chip({ caption, colour, confidence }) {
  const made = element("li", {}, caption, element("small", {}, `${Math.round(100 * confidence)}%`));
  made.style.background = colour;
  return made;
}

function notice({ time, text, alert }) {
  const when = time < EARLIEST_DATE ? duration(time) : new Date(1000 * time).toLocaleTimeString([], { hour12: false });
  return element("li", { className: alert ?? "" }, element("time", {}, when), element("span", {}, text));
}

function terms(rows) {
  const known = rows.filter(([, value]) => value !== null);
  return known.flatMap(([term, value]) => [element("dt", {}, term), element("dd", {}, value)]);
}

function duration(seconds) {
  const units = [[86400, "days"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

const crowd = (count) => (count === 1 ? "1 person" : `${count} people`);
const spoken = (word) => word.replaceAll("_", " ");
