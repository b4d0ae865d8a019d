// The buttons that steer a topology. Each asks first.

import { componentsOf, isSteerable, nameOf, pathOf, post } from "../api.js";
import { h, refresh } from "../dom.js";
import { several } from "../format.js";

/**
 * @typedef {object} Question
 * @property {string} verb
 * @property {string} effect
 * @property {string} done
 * @property {HTMLElement[]} [fields]
 * @property {(answers: FormData) => [path: string, body?: object]} request
 */

const NOTICE_MS = 5000;
let noticeTimer = 0;

/** @param {Topology} topology */
export function steeringButtons(topology) {
  const toggle = topology.status === "INACTIVE" ? activation : deactivation;
  const buttons = [
    button(topology, toggle),
    rebalanceButton(topology, topology.findings.find((it) => it.executors)?.component ?? null),
    button(topology, kill(topology), { class: "danger" }),
  ];
  return isSteerable(topology) ? buttons : [];
}

/**
 * @param {Topology} topology
 * @param {string | null} name The component to offer first.
 * @param {import("../dom.js").Props} [props]
 */
export function rebalanceButton(topology, name, props) {
  const onclick = () => ask(topology, rebalance(topology, name));
  return isSteerable(topology) && h("button", { ...props, onclick }, "Rebalance");
}

/** @param {Topology} topology @param {Question} question @param {import("../dom.js").Props} [props] */
function button(topology, question, props) {
  return h("button", { ...props, onclick: () => ask(topology, question) }, question.verb);
}

/** @type {Question} */
const activation = {
  verb: "Activate",
  effect: "The spouts will be asked for tuples again.",
  done: "Activated",
  request: () => ["activate"],
};

/** @type {Question} */
const deactivation = {
  verb: "Deactivate",
  effect: "The spouts will pause. Tuples in flight, acks and ticks carry on.",
  done: "Deactivated",
  request: () => ["deactivate"],
};

/** @param {Topology} topology @returns {Question} */
function kill({ msgTimeout }) {
  const wait = { name: "wait", type: "number", min: 0, value: msgTimeout, required: true };
  return {
    verb: "Kill",
    effect:
      "The spouts will stop, and the topology will end once it has drained. Tuples still in " +
      "flight at the deadline fail. It cannot be started again from here.",
    done: "Began to drain",
    fields: [h("label", {}, "Seconds to drain", h("input", wait))],
    request: (answers) => [`kill/${Number(answers.get("wait"))}`],
  };
}

/** @param {Topology} topology @param {string | null} first @returns {Question} */
function rebalance(topology, first) {
  const components = componentsOf(topology);
  const options = components.map((each) =>
    h("option", { value: nameOf(each), selected: nameOf(each) === first }, nameOf(each)),
  );
  const choice = h("select", { name: "component" }, options);
  const count = { name: "executors", type: "number", min: 1, required: true, autofocus: true };
  const [executors, limits] = [h("input", count), h("p", { class: "quiet" })];
  const describe = () => {
    const component = components[choice.selectedIndex];
    const advice = topology.findings.find((it) => it.component === choice.value && it.executors);
    executors.max = String(component.tasks);
    executors.value = String(advice?.executors ?? component.executors);
    limits.textContent = `From ${several(component.executors, "executor")}. It has ${several(component.tasks, "task")}, and can use no more executors than that.`;
  };
  choice.onchange = describe;
  describe();
  return {
    verb: "Rebalance",
    effect: "Tasks move between two calls, with their state and their queues. Nothing is lost.",
    done: "Rebalanced",
    fields: [h("label", {}, "Component", choice), h("label", {}, "Executors", executors), limits],
    request: () => {
      /** @type {RebalanceOptions} */
      const rebalanceOptions = {
        executors: { [choice.value]: executors.valueAsNumber },
        // Another operator may have rebalanced it since this dialog was opened.
        ifExecutors: { [choice.value]: components[choice.selectedIndex].executors },
      };
      return ["rebalance/0", { rebalanceOptions }];
    },
  };
}

/**
 * The request names the run by its id, so it cannot reach a later run of the same name.
 * @param {Topology} topology @param {Question} question
 */
function ask({ id, name }, { verb, effect, done, fields = [], request }) {
  const problem = h("p", { class: "bad", role: "alert" });
  const confirm = h("button", { class: verb === "Kill" ? "danger primary" : "primary" }, verb);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  // A stray Enter must not end a topology.
  cancel.autofocus = verb === "Kill";
  const form = h(
    "form",
    {},
    h("h2", { id: "question" }, `${verb} ${name}?`),
    h("p", {}, effect),
    fields,
    problem,
    h("div", { class: "buttons" }, cancel, confirm),
  );
  const onclose = () => dialog.remove();
  const dialog = h("dialog", { class: "card", "aria-labelledby": "question", onclose }, form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      const [path, body] = request(new FormData(form));
      await post(`${pathOf(id)}/${path}`, body);
      dialog.close();
      announce(`${done} ${name}.`);
      refresh();
    } catch (error) {
      problem.textContent = `${verb} ${name}: ${error instanceof Error ? error.message : error}`;
      if (!dialog.open) announce(problem.textContent);
      confirm.disabled = false;
    }
  };
  document.body.append(dialog);
  dialog.showModal();
}

/** @param {string} text */
function announce(text) {
  const notice = document.getElementById("notice");
  notice?.replaceChildren(text);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => notice?.replaceChildren(), NOTICE_MS);
}
