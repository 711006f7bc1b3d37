// The ways to look at the folder. Each has a title, a hint, words for when it is empty, and pictures.

const everyPicture = (state) => [...state.labels.keys()];
const isUnlabelled = (state) => (picture) => state.labels[picture] === null;

function nextHint({ classes, reads_names }) {
  if (classes.length > 1) return "These teach the model the most. A dashed tag is only a suggestion, until you accept it.";
  const start = "Start by adding your classes, with commas between.";
  return reads_names ? `${start} Their names alone give a first sorting.` : start;
}

/** The groups of similar pictures, less those that have a label. */
export function openGroups(state) {
  return state.groups.map((group) => group.filter(isUnlabelled(state))).filter((group) => group.length > 0);
}

export const VIEWS = {
  all: {
    title: "All pictures",
    hint: (state) => (state.classes.length > 1 ? "A solid tag is your label. A dashed one is the model's suggestion." : nextHint(state)),
    empty: "There are no pictures yet. Drop some here, or use the camera.",
    pictures: everyPicture,
  },
  next: {
    title: "Label next",
    hint: nextHint,
    empty: "Nothing is waiting for a label.",
    pictures: (state) => state.next,
  },
  groups: {
    title: "Similar pictures",
    hint: () => "Pick a group, select the pictures that belong together, and give them a class.",
    empty: "No unlabelled pictures are left to group.",
    pictures: (state, group) => openGroups(state)[group] ?? [],
    count: (state) => openGroups(state).length,
  },
  unlabelled: {
    title: "Unlabelled",
    hint: () => "The model does not learn from these, whatever it suggests.",
    empty: "Every picture has a label.",
    pictures: (state) => everyPicture(state).filter(isUnlabelled(state)),
  },
  suspects: {
    title: "Check labels",
    hint: () => "Your other labels point to another class for these. Accept it, or leave yours if it is right.",
    empty: "No label looks wrong.",
    pictures: (state) => state.suspects,
  },
};

/** The pictures that are suggested for a class, the surest first, and then those that have it. */
export function viewOfClass(name) {
  return {
    title: name,
    className: name,
    hint: () => "The suggestions come first, the surest at the top, and then your own labels.",
    empty: "No picture has this class yet.",
    pictures(state) {
      const { labels, suggestions, classes } = state;
      const [all, own] = [everyPicture(state), classes.indexOf(name)];
      const suggested = all.filter((picture) => labels[picture] === null && suggestions[picture]?.[0] === own);
      suggested.sort((a, b) => suggestions[b][1] - suggestions[a][1]);
      return suggested.concat(all.filter((picture) => labels[picture] === own));
    },
  };
}
