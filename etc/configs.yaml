# Named configurations. `--config NAME` lays one over a project's etc/config.yaml.
# A project can add its own, or change these, in an etc/configs.yaml of the same form.

wideband:
  audio: {sample_rate: 16000}
  features: {num_filters: 25, lower_freq: 130, upper_freq: 6800}

telephone:
  audio: {sample_rate: 8000}
  features: {num_filters: 15, lower_freq: 200, upper_freq: 3500}

# A model for clean speech like that of the training set. It is not robust, but it trains faster.
studio:
  training: {degraded_share: 0, ignore_level: false}

# SphinxTrain's method and values, at the project's own sample rate.
sphinxtrain:
  features:
    num_ceps: 13
    preemphasis: 0.97
    transform: dct
    lifter: 22
    remove_noise: true
    agc: none
    cmn: batch
    varnorm: false
    feature_type: 1s_c_d_dd
  training:
    model_type: continuous
    senones: 200
    frames_per_senone: 0
    compound_questions: true
    densities: 8
    frames_per_density: 0
    variance_prior: 0
    states: 3
    skip_states: false
    whole_phone_passes: 0
    mapped_start_minutes: 0
    lda_dimension: 0
    speeds: 1
    copies: 0
    ignore_level: false
    for_grammars: false
    temperature: 1
    variance_scale: 1
    phone_backoff: 0
    multipron: true
    optional_silence: false
    decoder_contexts: false
    screen_transcripts: false
    convergence: absolute
    ci: &passes
      n_iterations: 10
      min_iterations: 1
      convergence_threshold: 0.1
      abeam: 1e-90
      bbeam: 1e-10
      varfloor: 1e-4
      mixw_floor: 1e-8
      topn:
    untied: {<<: *passes, topn: 1}
    tied: {<<: *passes, mixw_floor: 1e-5}
