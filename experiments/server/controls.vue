<template>
  <div class="mc-controls">
    <div class="mc-group">
      <div class="mc-line">
        <label for="mc-preset">Preset</label>
        <select id="mc-preset" class="mc-wide" :value="preset" @change="load($event.target.value)">
          <option v-if="!preset" value="" disabled>Your own settings</option>
          <option v-for="name in presets" :key="name" :value="name">{{ name }}</option>
        </select>
      </div>
      <div class="mc-line">
        <label for="mc-seed">Seed</label>
        <v-btn icon x-small title="Draw a new seed" @click="reseed('')"><v-icon small>mdi-dice-multiple</v-icon></v-btn>
        <input id="mc-seed" type="text" :value="typed('seed', seed)" @input="type('seed', $event)"
               @change="done('seed'); reseed($event.target.value)">
      </div>
    </div>
    <div v-for="group in groups" :key="group" class="mc-group">
      <h3>{{ group }}</h3>
      <div v-for="c in controls.filter(c => c.group === group)" :key="c.name" class="mc-control">
        <div class="mc-line">
          <label :for="'mc-set-' + c.name">
            {{ c.name }} <i>{{ c.symbol }}</i> <small v-if="c.unit && c.unit !== c.name">({{ c.unit }})</small>
          </label>
          <select v-if="c.options.length" :id="'mc-set-' + c.name" :value="c.text"
                  @change="set([c.name, $event.target.value])">
            <option v-for="option in c.options" :key="option" :value="option">{{ option }}</option>
          </select>
          <input v-else-if="c.switch" :id="'mc-set-' + c.name" type="checkbox" :checked="c.text === 'true'"
                 @change="set([c.name, $event.target.checked])">
          <input v-else :id="'mc-set-' + c.name" type="text" :title="c.allowed" :value="typed(c.name, c.text)"
                 @input="type(c.name, $event)" @change="done(c.name); set([c.name, $event.target.value])">
        </div>
        <div class="mc-meaning">{{ c.meaning }}</div>
        <input v-if="c.slider" type="range" :aria-label="c.name + ' slider'" :min="c.slider.min"
               :max="c.slider.max" :step="c.slider.step" :value="typed(c.name, c.text)"
               @input="type(c.name, $event)" @change="done(c.name); set([c.name, $event.target.value])">
      </div>
    </div>
  </div>
</template>

<script>
// What is being typed or dragged stays in the browser, and is sent when it is let go.
module.exports = {
  data: () => ({ drafts: {} }),
  computed: {
    groups() { return [...new Set(this.controls.map(c => c.group))]; },
  },
  watch: {
    controls() { this.settle(); },
    seed() { this.settle(); },
  },
  methods: {
    typed(name, text) { return name in this.drafts ? this.drafts[name].text : text; },
    type(name, event) { this.$set(this.drafts, name, { text: event.target.value, sent: false }); },
    done(name) {
      if (name in this.drafts) this.drafts[name].sent = true;
      setTimeout(this.settle, 1500);  // in case the answer changes nothing
    },
    settle() {
      for (const name in this.drafts) if (this.drafts[name].sent) this.$delete(this.drafts, name);
    },
  },
};
</script>
