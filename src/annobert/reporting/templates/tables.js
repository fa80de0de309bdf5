// Search, sorting and more rows on request, for each long table.

const ROWS_AT_FIRST = 15;
const ROWS_TO_ADD = 200;
const byNumber = new Intl.Collator(undefined, { numeric: true }).compare;
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

/** A cell with no figure goes last, in either direction. */
function compare(one, other, direction) {
  if (one.dataset.order === undefined) return direction * byNumber(one.textContent, other.textContent);
  const [first, second] = [Number(one.dataset.order), Number(other.dataset.order)];
  return Number.isNaN(first) - Number.isNaN(second) || direction * (first - second) || 0;
}

/** 0 for a whole match, 1 for a start and 2 for a part, or 3 for none. */
function closeness(values, wanted) {
  const rank = (value) => (value === wanted ? 0 : value.startsWith(wanted) ? 1 : value.includes(wanted) ? 2 : 3);
  return values.reduce((best, value) => Math.min(best, rank(value)), 3);
}

function enhance(listing) {
  const body = listing.querySelector("tbody");
  const rows = [...body.rows];
  // Only the user's own values and the flags are searched, since every row has the page's wording.
  const valuesOf = (row) => [...row.querySelectorAll("bdi, .flag")].map((one) => one.textContent.toLowerCase());
  const search = element("input", { type: "search", placeholder: "Search", ariaLabel: "Search this table", autocomplete: "off" });
  const said = element("span", { className: "aside shown", role: "status" });
  const more = element("button", { type: "button", textContent: "Show more" });
  let most = ROWS_AT_FIRST;
  // The nearest matches come first, until a column is sorted.
  let isRanked = true;

  const show = () => {
    const wanted = search.value.trim().toLowerCase();
    const ranks = new Map(rows.map((row) => [row, wanted ? closeness(valuesOf(row), wanted) : 0]));
    const found = rows.filter((row) => ranks.get(row) < 3);
    if (isRanked) found.sort((one, other) => ranks.get(one) - ranks.get(other));
    body.replaceChildren(...found.slice(0, most));
    said.textContent = `Showing ${body.rows.length.toLocaleString("en")} of ${found.length.toLocaleString("en")}. `;
    more.hidden = found.length <= most;
  };
  search.oninput = () => {
    isRanked = true;
    show();
  };
  more.onclick = () => {
    const firstNew = body.rows.length;
    most += ROWS_TO_ADD;
    show();
    // The button may be gone now, and the reader goes on from here.
    Object.assign(body.rows[firstNew], { tabIndex: -1 }).focus();
  };
  const titles = [...listing.querySelectorAll("thead th")];
  titles.forEach((title, column) => {
    const button = element("button", { type: "button", textContent: title.textContent });
    button.onclick = () => {
      const direction = title.ariaSort === "ascending" ? -1 : 1;
      for (const other of titles) other.ariaSort = null;
      title.ariaSort = direction > 0 ? "ascending" : "descending";
      rows.sort((one, other) => compare(one.cells[column], other.cells[column], direction));
      isRanked = false;
      show();
    };
    title.replaceChildren(button);
  });
  if (rows.length > ROWS_AT_FIRST) {
    listing.prepend(search);
    listing.append(said, more);
    show();
  }
  listing.classList.add("ready");
}
