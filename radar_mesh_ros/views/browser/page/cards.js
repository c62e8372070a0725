// Each station in words. Text only ever becomes a text node, so no name or message can become markup.

const cards = document.querySelector("#cards");
const template = document.querySelector("#card").content.firstElementChild;

// Unchanged text is left alone, so that it can be selected and copied.
function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function resize(parent, count, make) {
  while (parent.children.length > count) parent.lastElementChild.remove();
  while (parent.children.length < count) parent.append(make(parent.children.length));
  return parent.children;
}

function fill(parent, texts, tagAt) {
  const cells = resize(parent, texts.length, (index) => document.createElement(tagAt(index)));
  texts.forEach((text, index) => write(cells[index], text));
}

function showCard(card, station) {
  const status = card.querySelector(".status");
  status.className = `status ${station.level}`;
  write(status, station.message);
  write(card.querySelector(".name"), station.name);
  write(card.querySelector(".headcount"), station.headcount);
  fill(card.querySelector("dl"), station.facts.flat(), (index) => (index % 2 ? "dd" : "dt"));

  card.querySelector("table").hidden = !station.people.length;
  const rows = resize(card.querySelector("tbody"), station.people.length, () => document.createElement("tr"));
  station.people.forEach((person, index) => {
    const row = rows[index];
    fill(row, [String(person.id), person.distance, person.height, person.condition], () => "td");
    row.className = person.fallen ? "fallen" : "";
    row.firstChild.style.color = `rgb(${person.colour.map((share) => 255 * share)})`;
  });
}

// Faults first, so that none is below the fold.
export function showCards(stations) {
  const ordered = ["error", "warn", "ok"].flatMap((level) => stations.filter((each) => each.level === level));
  const shown = resize(cards, ordered.length, () => template.cloneNode(true));
  ordered.forEach((station, index) => showCard(shown[index], station));
}
