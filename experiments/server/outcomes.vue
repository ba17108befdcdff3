<template>
  <div class="mc-outcomes">
    <div class="mc-heading"><b>Outcomes</b> <span class="mc-status">{{ status }}</span></div>
    <table>
      <thead><tr><th></th><th v-for="key in columns" :key="key" :class="key">{{ key }}</th></tr></thead>
      <tbody>
        <tr v-for="row in rows" :key="row.name">
          <td :title="row.meaning">{{ row.name.replaceAll("_", " ") }}</td>
          <td v-for="key in columns" :key="key">{{ row[key] }}</td>
        </tr>
      </tbody>
    </table>
    <p>{{ notes.join(" ") }}</p>
  </div>
</template>

<script>
module.exports = {
  computed: {
    columns() {
      const filled = key => key === "agents" || this.rows.some(row => row[key] !== "–");
      return ["agents", "SE", "theory", "z"].filter(filled);
    },
  },
};
</script>

<style id="mc-outcomes">
.mc-outcomes { font-variant-numeric: tabular-nums; }
.mc-outcomes .mc-heading { display: flex; justify-content: space-between; align-items: baseline; }
.mc-outcomes .mc-status { font-size: 0.85em; opacity: 0.7; }
.mc-outcomes table { width: 100%; border-collapse: collapse; table-layout: fixed; font-size: 0.9em; }
.mc-outcomes th { font-weight: 500; opacity: 0.7; }
.mc-outcomes th:not(:first-child) { width: 5em; }
.mc-outcomes th.z { width: 2.6em; }
.mc-outcomes th, .mc-outcomes td { padding: 2px 0; text-align: right; border-bottom: 1px solid #8883; }
.mc-outcomes td:first-child { text-align: left; overflow-wrap: anywhere; line-height: 1.2; }
.mc-outcomes p { margin: 6px 0 0; font-size: 0.85em; opacity: 0.7; }
</style>
